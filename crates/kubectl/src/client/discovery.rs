//! What the server serves, cached on disk, and the mapping from names and kinds to resources.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use keelson_apimachinery::meta::split_api_version;
use serde_json::Value;

use super::{Request, Resource};
use crate::error::{Error, Result};
use crate::object::ObjectExt;
use crate::session::Session;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const CACHE_LIFETIME: Duration = Duration::from_secs(6 * 60 * 60);

#[derive(Default)]
pub(crate) struct Discovery {
    /// Every version of every resource: the groups in the server's order, and their preferred versions first.
    pub(crate) resources: Vec<Rc<Resource>>,
    /// Every `group/version`, in the same order. Not cached.
    pub(crate) api_versions: Vec<String>,
    /// Those of them whose server did not answer. Not cached.
    pub(crate) unavailable: Vec<String>,
    is_fresh: bool,
}

impl Discovery {
    /// The resource that a user means by `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`.
    pub(crate) fn find(&self, name: &str) -> Option<Rc<Resource>> {
        let name = name.to_lowercase();
        let (name, rest) = name.split_once('.').unwrap_or((&name, ""));
        let among = |in_scope: &dyn Fn(&Resource) -> bool| {
            let candidates = || self.resources.iter().filter(|resource| in_scope(resource));
            candidates()
                .find(|found| found.plural == name || found.singular == name || found.kind.eq_ignore_ascii_case(name))
                .or_else(|| candidates().find(|found| found.short_names.iter().any(|short| short == name)))
        };
        let versioned = rest.split_once('.').and_then(|(version, group)| {
            among(&|found| found.version == version && (group.is_empty() || found.group == group))
        });
        versioned
            .or_else(|| among(&|found| rest.is_empty() || found.group == rest))
            .or_else(|| among(&|found| found.group.starts_with(rest)))
            .cloned()
    }

    pub(crate) fn find_kind(&self, api_version: &str, kind: &str) -> Option<Rc<Resource>> {
        let (group, version) = split_api_version(api_version);
        self.resources
            .iter()
            .find(|found| found.kind == kind && found.group == group && found.version == version)
            .cloned()
    }

    /// Each resource once, at its preferred version.
    pub(crate) fn preferred(&self) -> impl Iterator<Item = &Rc<Resource>> {
        let mut seen = std::collections::HashSet::new();
        self.resources.iter().filter(move |resource| seen.insert((&resource.group, &resource.plural)))
    }

    fn category(&self, name: &str) -> Vec<Rc<Resource>> {
        self.preferred().filter(|resource| resource.categories.iter().any(|found| found == name)).cloned().collect()
    }

    fn add_aggregated(&mut self, group: &Value) {
        for version in group.list("/versions") {
            let served = Resource {
                group: group.name().into(),
                version: version.text("/version").into(),
                ..Resource::default()
            };
            self.api_versions.push(served.api_version());
            if version.text("/freshness") == "Stale" {
                self.unavailable.push(served.api_version());
                continue;
            }
            for found in version.list("/resources").iter().filter(|found| !found.text("/responseKind/kind").is_empty())
            {
                self.resources.push(Rc::new(Resource {
                    plural: found.text("/resource").into(),
                    singular: found.text("/singularResource").into(),
                    kind: found.text("/responseKind/kind").into(),
                    namespaced: found.text("/scope") == "Namespaced",
                    subresources: found
                        .list("/subresources")
                        .iter()
                        .map(|sub| sub.text("/subresource").into())
                        .collect(),
                    ..with_names(&served, found)
                }));
            }
        }
    }

    fn add_legacy(&mut self, api_version: &str, list: &Value) {
        let served = Resource::known(api_version, "", "", false);
        let all = list.list("/resources");
        for found in all.iter().filter(|found| !found.text("/name").contains('/')) {
            let prefix = format!("{}/", found.text("/name"));
            self.resources.push(Rc::new(Resource {
                plural: found.text("/name").into(),
                singular: found.text("/singularName").into(),
                kind: found.kind().into(),
                namespaced: found["namespaced"] == true,
                subresources: all
                    .iter()
                    .filter_map(|sub| Some(sub.text("/name").strip_prefix(&prefix)?.into()))
                    .collect(),
                ..with_names(&served, found)
            }));
        }
    }

    fn read(path: &Path) -> Option<Self> {
        path.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < CACHE_LIFETIME)?;
        let resources: Vec<Resource> = serde_json::from_str(&std::fs::read_to_string(path).ok()?).ok()?;
        Some(Self { resources: resources.into_iter().map(Rc::new).collect(), ..Self::default() })
    }

    fn write(&self, path: &Path) -> Result {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(&self.resources.iter().map(Rc::as_ref).collect::<Vec<_>>())?)?;
        file.persist(path)?;
        Ok(())
    }
}

fn with_names(served: &Resource, found: &Value) -> Resource {
    let texts = |pointer| found.list(pointer).iter().filter_map(Value::as_str).map(str::to_owned).collect();
    Resource {
        verbs: texts("/verbs"),
        short_names: texts("/shortNames"),
        categories: texts("/categories"),
        ..served.clone()
    }
}

impl Session {
    /// What the server serves, from the cache if that is recent.
    pub(crate) async fn discovery(&self) -> Result<Rc<Discovery>> {
        if self.discovery.borrow().is_none() {
            self.discovery.replace(self.cache_path()?.and_then(|path| Discovery::read(&path)).map(Rc::new));
        }
        let known = self.discovery.borrow().clone();
        match known {
            Some(discovery) => Ok(discovery),
            None => self.refresh_discovery().await,
        }
    }

    /// What the server serves now.
    pub(crate) async fn refresh_discovery(&self) -> Result<Rc<Discovery>> {
        let mut discovery = Discovery { is_fresh: true, ..Discovery::default() };
        for root in ["/api", "/apis"] {
            match self.send(Request::get(root).accept(AGGREGATED)).await {
                Ok(answer) if answer.kind() == "APIGroupDiscoveryList" => {
                    answer.list("/items").iter().for_each(|group| discovery.add_aggregated(group));
                }
                Ok(answer) => self.discover_each_version(root, &answer, &mut discovery).await,
                // A server of custom resources alone has no core group.
                Err(error) if error.is_not_found() && root == "/api" => {}
                Err(error) => return Err(error),
            }
        }
        if let Some(path) = self.cache_path()? {
            // Without a cache, commands are only slower.
            let _ = discovery.write(&path);
        }
        let discovery = Rc::new(discovery);
        self.discovery.replace(Some(discovery.clone()));
        Ok(discovery)
    }

    /// For servers without aggregated discovery.
    async fn discover_each_version(&self, root: &str, index: &Value, discovery: &mut Discovery) {
        let of_groups = index.list("/groups").iter().flat_map(|group| group.list("/versions"));
        for api_version in index
            .list("/versions")
            .iter()
            .filter_map(Value::as_str)
            .chain(of_groups.map(|version| version.text("/groupVersion")))
        {
            discovery.api_versions.push(api_version.to_owned());
            match self.send(Request::get(format!("{root}/{api_version}"))).await {
                Ok(list) => discovery.add_legacy(api_version, &list),
                Err(_) => discovery.unavailable.push(api_version.to_owned()),
            }
        }
    }

    fn cache_path(&self) -> Result<Option<PathBuf>> {
        let name = self.connection()?.server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-', "_");
        let folder = self.flags.cache_dir.clone().or_else(|| self.variable("KUBECACHEDIR").map(PathBuf::from));
        let folder = folder.or_else(|| Some(self.home()?.join(".kube/cache")));
        Ok(folder.map(|folder| folder.join("keelctl").join(format!("{name}.json"))))
    }

    /// Looks in the cache, and on a miss asks the server, once in a command.
    async fn look_up<T>(&self, find: impl Fn(&Discovery) -> Option<T>) -> Result<Option<T>> {
        let discovery = self.discovery().await?;
        match find(&discovery) {
            None if !discovery.is_fresh => Ok(find(&*self.refresh_discovery().await?)),
            found => Ok(found),
        }
    }

    /// The resource that a user means: see [`Discovery::find`].
    pub(crate) async fn resource(&self, name: &str) -> Result<Rc<Resource>> {
        let resource = self.look_up(|discovery| discovery.find(name)).await?.ok_or_else(|| no_such_type(name))?;
        let has_short_name = |resource: &Resource| resource.short_names.iter().any(|short| short == name);
        if has_short_name(&resource) {
            for other in
                self.discovery().await?.preferred().filter(|other| **other != resource && has_short_name(other))
            {
                let other = other.qualified_plural();
                self.warn(format_args!("short name {name:?} could also match lower priority resource {other}"));
            }
        }
        Ok(resource)
    }

    /// The resources of a category such as `all`, or else the one of this name.
    pub(crate) async fn resources(&self, name: &str) -> Result<Vec<Rc<Resource>>> {
        let find = |discovery: &Discovery| {
            Some(discovery.category(name)).filter(|members| !members.is_empty() || discovery.find(name).is_some())
        };
        match self.look_up(find).await? {
            Some(members) if !members.is_empty() => Ok(members),
            _ => Ok(vec![self.resource(name).await?]),
        }
    }

    /// The resource that serves a kind, if there is one.
    pub(crate) async fn resource_of(&self, api_version: &str, kind: &str) -> Result<Option<Rc<Resource>>> {
        self.look_up(|discovery| discovery.find_kind(api_version, kind)).await
    }
}

fn no_such_type(name: &str) -> Error {
    let name = name.split('.').next().unwrap_or(name);
    Error::new(format!("the server doesn't have a resource type {name:?}"))
}
