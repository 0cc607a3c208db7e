//! From files, arguments and selectors to objects.

mod arguments;
mod files;
mod manifest;
mod search;

use std::rc::Rc;

use keelson_apimachinery::selector::Selector;

pub(crate) use arguments::with_default_type;
pub(crate) use files::read_file;
pub(crate) use manifest::Manifest;
pub(crate) use search::SearchFlags;

use self::arguments::Arguments;
use crate::client::{Item, Resource};
use crate::error::{Error, Errors, Result, bail};
use crate::flags::FileFlags;
use crate::object::ObjectExt;
use crate::session::Session;

/// Which objects a command works on. Fill in what the command has, and take the rest from `default()`.
#[derive(Default, Clone, Copy)]
pub(crate) struct Selection<'a> {
    /// `TYPE[,TYPE…] [NAME…]` or `TYPE/NAME…`.
    pub(crate) arguments: &'a [String],
    pub(crate) files: Option<&'a FileFlags>,
    /// A label selector, which also filters files.
    pub(crate) selector: &'a str,
    pub(crate) field_selector: &'a str,
    /// A type without names or a selector means all its objects.
    pub(crate) all: bool,
    pub(crate) all_namespaces: bool,
    /// Only read files, and ask no server. The items' resources know their kind, but no URL.
    pub(crate) local: bool,
    /// Fetch this subresource in place of each object.
    pub(crate) subresource: &'a str,
    /// A document without a kind ends its file, as it does where kubectl validates.
    pub(crate) validate: bool,
}

/// What an argument or a document stands for, before any object is fetched.
pub(crate) enum Target {
    Object(Item),
    /// The objects that the selectors match, in all namespaces if `namespace` is empty.
    Collection {
        resource: Rc<Resource>,
        namespace: String,
    },
}

/// The targets in the order given, and what went wrong with the others.
pub(crate) struct Targets {
    pub(crate) targets: Vec<Target>,
    pub(crate) errors: Errors,
    /// The user named one object or one file, so a lone object is not printed as a list.
    pub(crate) is_single: bool,
}

/// The objects in the order given, and what went wrong with the others. End with `errors.finish()`.
pub(crate) struct Found {
    pub(crate) items: Vec<Item>,
    pub(crate) errors: Errors,
    /// The user named one object or one file.
    pub(crate) is_single: bool,
}

impl Found {
    /// The objects, for a command that does nothing unless it has them all.
    pub(crate) fn all(self) -> Result<Vec<Item>> {
        self.errors.finish().map(|()| self.items)
    }
}

impl Selection<'_> {
    /// The objects as the server has them; if `local`, as the files have them.
    pub(crate) async fn fetch(&self, session: &Session) -> Result<Found> {
        self.collect(session, |_| !self.local).await
    }

    /// Objects from files as they are written there, and the others as the server has them.
    pub(crate) async fn load(&self, session: &Session) -> Result<Found> {
        self.collect(session, |item| item.object.is_null()).await
    }

    /// The objects without fetching those that are named, whose `object` is null.
    pub(crate) async fn identify(&self, session: &Session) -> Result<Found> {
        self.collect(session, |_| false).await
    }

    async fn collect(&self, session: &Session, needs_fetching: impl Fn(&Item) -> bool) -> Result<Found> {
        let Targets { targets, mut errors, is_single } = self.targets(session).await?;
        let mut items = Vec::new();
        for target in targets {
            let (batch, must_fetch) = match target {
                Target::Object(item) => {
                    let must_fetch = needs_fetching(&item);
                    (vec![item], must_fetch)
                }
                Target::Collection { resource, namespace } => {
                    let objects =
                        errors.keep(session.list(&resource, &namespace, self.selector, self.field_selector).await);
                    let listed = objects.into_iter().flatten().map(|object| Item::of(resource.clone(), object));
                    (listed.collect(), !self.subresource.is_empty())
                }
            };
            for item in batch {
                if !must_fetch {
                    items.push(item);
                } else if let Some(object) = errors.keep(session.get(&item, self.subresource).await) {
                    items.push(Item { object, ..item });
                }
            }
        }
        Ok(Found { items, errors, is_single })
    }

    /// Reads the files and resolves the types. A mistake in the command line is an error at once.
    pub(crate) async fn targets(&self, session: &Session) -> Result<Targets> {
        if self.files.is_none_or(FileFlags::is_empty) {
            return self.named_targets(session).await;
        }
        if !self.arguments.is_empty() {
            bail!("when paths, URLs, or stdin is provided as input, you may not specify resource arguments as well");
        }
        let mut errors = Errors::default();
        let (manifests, is_single) = self.manifests(session, &mut errors).await?;
        let mut targets = Vec::new();
        for manifest in manifests {
            let resource = if self.local {
                Some(Rc::new(Resource::known(manifest.object.api_version(), "", manifest.object.kind(), true)))
            } else {
                session.resource_of(manifest.object.api_version(), manifest.object.kind()).await?
            };
            targets.extend(errors.keep(self.place(session, manifest, resource)).map(Target::Object));
        }
        Ok(Targets { targets, errors, is_single })
    }

    /// The objects in the files that match the selector, and whether just one file was named.
    pub(crate) async fn manifests(&self, session: &Session, errors: &mut Errors) -> Result<(Vec<Manifest>, bool)> {
        let Some(flags) = self.files else { return Ok((Vec::new(), false)) };
        let selector: Selector = self.selector.parse()?;
        let (mut manifests, is_one_file) = files::read(session, flags, self.validate, errors).await?;
        manifests.retain(|manifest| selector.matches(|key| manifest.object["metadata"]["labels"][key].as_str()));
        Ok((manifests, is_one_file))
    }

    /// Gives a manifest its resource and its namespace.
    pub(crate) fn place(&self, session: &Session, manifest: Manifest, resource: Option<Rc<Resource>>) -> Result<Item> {
        let Some(resource) = resource else { return Err(manifest.unknown_kind()) };
        let Manifest { mut object, source, .. } = manifest;
        match (object.namespace(), session.explicit_namespace()) {
            _ if !resource.namespaced => drop(object.unset(&["metadata", "namespace"])),
            ("", _) if self.local => {}
            ("", _) => object.set(&["metadata", "namespace"], session.namespace()?),
            (own, Some(flag)) if own != flag && !self.all_namespaces => bail!(
                "the namespace from the provided object {own:?} does not match the namespace {flag:?}. \
                 You must pass '--namespace={own}' to perform this operation."
            ),
            _ => {}
        }
        Ok(Item { source, ..Item::of(resource, object) })
    }

    async fn named_targets(&self, session: &Session) -> Result<Targets> {
        if self.local {
            bail!("you must specify resources by --filename when --local is set.");
        }
        let has_selector = !self.selector.is_empty() || !self.field_selector.is_empty();
        let namespace = if self.all_namespaces { String::new() } else { session.namespace()? };
        let mut targets = Vec::new();
        let is_single = match Arguments::parse(self.arguments)? {
            Arguments::Types(_) if !has_selector && !self.all => {
                bail!("resource(s) were provided, but no name was specified")
            }
            Arguments::Types(types) => {
                let mut resources: Vec<Rc<Resource>> = Vec::new();
                for name in types {
                    for resource in session.resources(name).await? {
                        if !resources.contains(&resource) {
                            resources.push(resource);
                        }
                    }
                }
                let collection = |resource| Target::Collection { resource, namespace: namespace.clone() };
                targets.extend(resources.into_iter().map(collection));
                false
            }
            Arguments::Objects(_) if has_selector => bail!("name cannot be provided when a selector is specified"),
            Arguments::Objects(objects) => {
                for (kind, name) in objects {
                    let resource = session.resource(kind).await?;
                    if resource.namespaced && self.all_namespaces {
                        return Err(Error::new("a resource cannot be retrieved by name across all namespaces"));
                    }
                    targets.push(Target::Object(Item::named(resource, &namespace, name)));
                }
                targets.len() == 1
            }
        };
        Ok(Targets { targets, errors: Errors::default(), is_single })
    }
}
