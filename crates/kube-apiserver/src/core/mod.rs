//! The core group, served under `/api`.

use keelson_apiserver::Server;

use crate::Config;

pub(crate) fn install(server: &Server, config: &Config) {
}
