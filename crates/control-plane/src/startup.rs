//! From the server's options to a running control plane, by supplying the credentials that they leave out.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use keelson_apiserver::options::{StartError, read_file, write_private_file};
use keelson_apiserver::serving::Identity;

use crate::kubeconfig::Kubeconfig;
use crate::pki::{FRONT_PROXY, Pki, save_temporary};
use crate::plane::Access;
use crate::{ControlPlane, Controller, ServerOptions, controllers};

pub(crate) struct Startup {
    pub(crate) options: ServerOptions,
    pub(crate) controllers: BTreeSet<Controller>,
    /// Names, each with its groups.
    pub(crate) users: Vec<(String, Vec<String>)>,
}

impl Startup {
    pub(crate) async fn start(mut self) -> Result<ControlPlane, StartError> {
        let (listener, address) = self.options.listen().await?;
        // Beside etcd, the data folder holds only the keys.
        let folder = self.options.storage.data_dir.clone();
        if self.options.storage.is_shared() {
            self.options.storage.data_dir = None;
        }
        // The store comes before the keys, so that nothing is written to a folder that it refuses.
        let storage = self.options.storage.open().await?;
        // The authenticators take files, and look at them again from time to time.
        let scratch = tempfile::tempdir()
            .map_err(|error| StartError::new(format_args!("cannot make a temporary folder: {error}")))?;
        let pki = match folder {
            Some(folder) => Pki::open(&folder.join("pki"), write_private_file)?,
            None => Pki::open(&scratch.path().join("pki"), save_temporary)?,
        };
        self.trust(&pki);
        self.act_as_front_proxy(&pki, scratch.path())?;
        let tokens = self.issue_tokens(scratch.path())?;
        let (identity, authority) = self.identity(&pki)?;
        let service = self.options.build_on(storage)?;

        controllers::start(
            self.controllers,
            service.environment(),
            authority.clone(),
            self.options.storage.is_shared(),
        )?;
        let host = if address.ip().is_unspecified() { IpAddr::from(Ipv4Addr::LOCALHOST) } else { address.ip() };
        let url = format!("https://{}", SocketAddr::new(host, address.port()));
        let kubeconfig = Kubeconfig::new(&url, &authority, &pki.administrator()?);
        ControlPlane::serve(listener, identity, service, Access { address, kubeconfig, tokens, _files: scratch }).await
    }

    /// Makes the server trust the control plane's authority, and sign tokens with its key unless it was given one.
    fn trust(&mut self, pki: &Pki) {
        let authentication = &mut self.options.access.authentication;
        match authentication.client_ca_file {
            None => authentication.client_ca_file = Some(pki.cluster.file.clone()),
            Some(_) => authentication.other_client_ca_file = Some(pki.cluster.file.clone()),
        }
        let accounts = &mut self.options.access.service_accounts;
        let signing_key = accounts.signing_key_file.get_or_insert_with(|| pki.service_account_key_file.clone());
        accounts.key_files.push(signing_key.clone());
    }

    /// Lets extension servers learn from the aggregator who is asking, unless the flags have set up a proxy.
    fn act_as_front_proxy(&mut self, pki: &Pki, scratch: &Path) -> Result<(), StartError> {
        let (proxy, aggregator) = (&mut self.options.access.authentication.front_proxy, &mut self.options.aggregator);
        if proxy.client_ca_file.is_some() || aggregator.proxy_client_cert_file.is_some() {
            return Ok(());
        }
        let made = pki.aggregator()?;
        aggregator.proxy_client_cert_file = Some(scratch_file(scratch, "proxy.crt", made.certificate.as_bytes())?);
        aggregator.proxy_client_key_file = Some(scratch_file(scratch, "proxy.key", made.key.as_bytes())?);
        proxy.client_ca_file = Some(pki.front_proxy.file.clone());
        proxy.allowed_names.push(FRONT_PROXY.into());
        proxy.username_headers.push("X-Remote-User".into());
        proxy.uid_headers.push("X-Remote-Uid".into());
        proxy.group_headers.push("X-Remote-Group".into());
        proxy.extra_headers_prefix.push("X-Remote-Extra-".into());
        Ok(())
    }

    fn issue_tokens(&mut self, scratch: &Path) -> Result<BTreeMap<String, String>, StartError> {
        let (mut tokens, mut rows) = (BTreeMap::new(), csv::Writer::from_writer(Vec::new()));
        for (name, groups) in &self.users {
            let token = uuid::Uuid::new_v4().simple().to_string();
            rows.write_record([&token, name, "", &groups.join(",")]).map_err(StartError::new)?;
            tokens.insert(name.clone(), token);
        }
        if !tokens.is_empty() {
            let file = scratch_file(scratch, "tokens.csv", &rows.into_inner().map_err(StartError::new)?)?;
            if self.options.access.authentication.token_auth_file.replace(file).is_some() {
                return Err(StartError::new("give either users or --token-auth-file"));
            }
        }
        Ok(tokens)
    }

    /// The serving certificate, and what clients must trust to accept it.
    fn identity(&self, pki: &Pki) -> Result<(Identity, String), StartError> {
        if let Some(given) = &self.options.serving.tls_cert_file {
            // The file may hold the key too, which must not be published.
            let mut chain = pem::parse_many(read_file("--tls-cert-file", given)?).unwrap_or_default();
            chain.retain(|block| block.tag() == "CERTIFICATE");
            return Ok((self.options.serving.identity(&[], true)?, pem::encode_many(&chain)));
        }
        let made = pki.server([self.options.serving.names(), self.options.names_in_cluster()].concat())?;
        let identity = self.options.serving.identity_from_pem(&made.certificate, &made.key, true)?;
        Ok((identity, pki.cluster.certificate.clone()))
    }
}

fn scratch_file(folder: &Path, name: &str, contents: &[u8]) -> Result<PathBuf, StartError> {
    let path = folder.join(name);
    save_temporary(&path, contents).map_err(|error| StartError::in_file("the temporary file", &path, error))?;
    Ok(path)
}
