use propagator_operations::Goal;

use crate::arguments::SyncCommand;
use crate::fleet::{self, Fleet};
use crate::writing::{self, Cluster};

use super::Exit;

pub async fn run(command: SyncCommand) -> anyhow::Result<Exit> {
    let SyncCommand { adopt, sync: arguments } = command;
    let goal = if adopt { Goal::Adopt } else { Goal::Propagate };
    let sync = async |cluster: &Cluster<'_>| {
        cluster
            .with_writer(goal.clone(), async |writer| {
                cluster.wait_for(writer).await?;
                let loaded = fleet::load(writer.session(), &arguments.common).await?;
                Ok(cluster.sync(writer, loaded).await)
            })
            .await
    };
    writing::on_each(Fleet::new(&arguments.common)?, &arguments, sync).await
}
