use crate::arguments::Sync;
use crate::fleet::{self, Fleet};
use crate::writing::{self, Cluster};

use super::Exit;

pub async fn run(arguments: Sync) -> anyhow::Result<Exit> {
    let sync = async |cluster: &Cluster<'_>| {
        cluster
            .with_writer(async |writer| {
                cluster.wait_for(writer).await?;
                let loaded = fleet::load(writer.session(), &arguments.common).await?;
                Ok(cluster.sync(writer, loaded).await)
            })
            .await
    };
    writing::on_each(Fleet::new(&arguments.common)?, &arguments, sync).await
}
