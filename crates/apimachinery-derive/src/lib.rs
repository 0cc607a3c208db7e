//! The `Reflect` derive. Use it through `keelson_apimachinery::reflect`.
//!
//! ```
//! use keelson_apimachinery::codec::json;
//! use keelson_apimachinery::reflect::Reflect;
//!
//! #[derive(Default, Reflect)]
//! struct Route {
//!     #[reflect(name = "nextHop", tag = 1)]
//!     next_hop: String,
//!     #[reflect(name = "cost", tag = 2, omit_empty)]
//!     cost: i32,
//! }
//!
//! assert_eq!(json::to_string(&Route { next_hop: "a".into(), cost: 0 }), r#"{"nextHop":"a"}"#);
//! ```

mod attributes;

use attributes::Settings;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, ItemStruct, parse_macro_input};

/// Gives a struct a static field table and access to its fields by index, and on top of those `Debug`, `Serialize`
/// and `Deserialize`.
///
/// `#[reflect(..)]` on the struct sets fields of `StructInfo`; on a field it sets those of `FieldInfo`. The flag
/// `object` also implements `Object`, for which the struct needs the fields `types` and `metadata`.
#[proc_macro_derive(Reflect, attributes(reflect))]
pub fn derive_reflect(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input as ItemStruct)).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(item: &ItemStruct) -> syn::Result<TokenStream> {
    let mut settings = Settings::parse(&item.attrs)?;
    let object = settings.take_flag("object").then(|| object_traits(&item.ident, &settings));
    let info = struct_info(item, &settings)?;
    let reflection = reflection_traits(item);
    let standard = standard_traits(&item.ident);
    Ok(quote! {
        const _: () = {
            use ::keelson_apimachinery::meta;
            use ::keelson_apimachinery::reflect::{
                Described, FieldInfo, FieldMask, Reflect, Struct, StructInfo, Type, View, ViewMut, support,
            };
            static INFO: StructInfo = #info;
            #reflection
            #standard
            #object
        };
    })
}

fn struct_info(item: &ItemStruct, settings: &Settings) -> syn::Result<TokenStream> {
    let mut fields = Vec::new();
    let mut tagged = Vec::new();
    for (index, field) in item.fields.iter().enumerate() {
        let settings = Settings::parse(&field.attrs)?;
        let (initializers, ty) = (settings.initializers(), &field.ty);
        fields.push(quote!(FieldInfo { #initializers ..FieldInfo::of(<#ty as Described>::TYPE) }));
        tagged.extend(settings.tag().map(|tag| (tag, index)));
    }
    tagged.sort_unstable();
    let by_tag = tagged.iter().map(|(tag, index)| quote!((#tag, #index)));
    let (name, initializers) = (item.ident.to_string(), settings.initializers());
    Ok(quote!(StructInfo { #initializers ..StructInfo::of(#name, &[#(#fields),*], &[#(#by_tag),*]) }))
}

fn reflection_traits(item: &ItemStruct) -> TokenStream {
    let name = &item.ident;
    let members: Vec<_> = item.fields.members().collect();
    let indexes: Vec<_> = (0..members.len()).collect();
    quote! {
        impl Described for #name {
            const TYPE: Type = Type::Struct(|| &INFO);
            #[inline(never)]
            fn is_identical(&self, other: &Self) -> bool {
                true #(&& Described::is_identical(&self.#members, &other.#members))*
            }
        }
        impl Reflect for #name {
            fn view(&self) -> View<'_> { View::Struct(self) }
            fn view_mut(&mut self) -> ViewMut<'_> { ViewMut::Struct(self) }
        }
        impl Struct for #name {
            fn info(&self) -> &'static StructInfo { &INFO }
            fn get(&self, index: usize) -> Option<&dyn Reflect> {
                match index { #(#indexes => Some(&self.#members),)* _ => None }
            }
            fn get_mut(&mut self, index: usize) -> Option<&mut dyn Reflect> {
                match index { #(#indexes => Some(&mut self.#members),)* _ => None }
            }
            fn filled(&self) -> FieldMask {
                FieldMask::NONE #(.with(#indexes, !Described::is_blank(&self.#members)))*
            }
            fn is_copy_of(&self, other: &dyn ::std::any::Any) -> bool {
                other.downcast_ref().is_some_and(|other| Described::is_identical(self, other))
            }
        }
    }
}

fn standard_traits(name: &Ident) -> TokenStream {
    quote! {
        impl ::std::fmt::Debug for #name {
            fn fmt(&self, formatter: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                support::debug(self, formatter)
            }
        }
        ::keelson_apimachinery::serde_by_reflection!(#name);
    }
}

fn object_traits(name: &Ident, settings: &Settings) -> TokenStream {
    let typed = settings.value("api_version").zip(settings.value("kind")).map(|(api_version, kind)| {
        quote! {
            impl meta::TypedObject for #name {
                const API_VERSION: &'static str = #api_version;
                const KIND: &'static str = #kind;
            }
        }
    });
    quote! {
        impl meta::Object for #name {
            fn types(&self) -> &meta::TypeMeta { &self.types }
            fn types_mut(&mut self) -> &mut meta::TypeMeta { &mut self.types }
            fn meta(&self) -> &meta::ObjectMeta { &self.metadata }
            fn meta_mut(&mut self) -> &mut meta::ObjectMeta { &mut self.metadata }
            fn clone_object(&self) -> Box<dyn meta::Object> { Box::new(self.clone()) }
            fn eq_object(&self, other: &dyn meta::Object) -> bool { other.downcast_ref() == Some(self) }
        }
        #typed
    }
}
