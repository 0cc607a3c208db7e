//! The group `batch`.

mod cron_job;
mod job;
mod schedule;

use keelson_apiserver::Server;

use crate::Config;

pub(crate) fn install(server: &Server, config: &Config) {
    server.install(cron_job::resource(config.into()));
    server.install(job::resource(config.into()));
}
