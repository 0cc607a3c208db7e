//! Reads `#[reflect(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Token};

/// The items of an item's `#[reflect(..)]` attributes. Each names a field of `StructInfo` or `FieldInfo`, so the
/// compiler checks their names and types.
pub(crate) struct Settings(Vec<Meta>);

impl Settings {
    pub(crate) fn parse(attributes: &[Attribute]) -> syn::Result<Self> {
        let mut items = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("reflect")) {
            items.extend(attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?);
        }
        Ok(Self(items))
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Expr> {
        self.0.iter().find_map(|item| match item {
            Meta::NameValue(pair) if pair.path.is_ident(name) => Some(&pair.value),
            _ => None,
        })
    }

    pub(crate) fn tag(&self) -> Option<u32> {
        match self.value("tag")? {
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
            _ => None,
        }
    }

    /// Removes a flag that is meant for the derive itself, and tells whether it was there.
    pub(crate) fn take_flag(&mut self, name: &str) -> bool {
        self.0.extract_if(.., |item| item.path().is_ident(name)).count() > 0
    }

    /// The items as the fields of a struct literal, each followed by a comma.
    pub(crate) fn initializers(&self) -> TokenStream {
        let fields = self.0.iter().map(|item| {
            let name = item.path();
            match item {
                Meta::NameValue(pair) => {
                    let value = &pair.value;
                    quote!(#name: #value)
                }
                Meta::List(list) => {
                    let values = &list.tokens;
                    quote!(#name: &[#values])
                }
                Meta::Path(_) => quote!(#name: true),
            }
        });
        quote!(#(#fields,)*)
    }
}
