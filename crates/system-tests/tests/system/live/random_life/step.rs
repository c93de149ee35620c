//! What the users of a cluster do.

use serde_json::Value;
use system_tests::dice::Dice;

use super::recipe::VALUES;

pub const SERVER_SIDE: &str = "apply --server-side --force-conflicts";

#[derive(Debug, Clone)]
pub enum Step {
    /// The source's label gets this value, or is removed.
    Label(Option<&'static str>),
    /// A field of the settings gets this value.
    Set(&'static str, Value),
    /// The operator gives its own StatefulSet a new image.
    OperatorUpgrades,
    /// Somebody else edits the operator's StatefulSet.
    AnnotateOperated,
    /// Something is done to the workload with this index.
    Act(usize, Action),
}

#[derive(Debug, Clone, Copy)]
pub enum Action {
    /// The whole manifest is sent with this verb of kubectl.
    Send {
        verb: &'static str,
        has_new_image: bool,
    },
    Scale(usize),
    RollOut,
    Undo,
    /// The image is changed while the Deployment is paused.
    Pause,
    /// The workload is deleted without its Pods, and made again.
    Orphan,
    DeletePod,
    /// The workload is lost with all that it owns, and comes back from a backup.
    Restore,
}

impl Step {
    pub fn draw(dice: &mut Dice) -> Self {
        match dice.below(16) {
            0 | 1 => Self::Label(Some(dice.pick(&VALUES))),
            2 => Self::Label(None),
            3 => Self::OperatorUpgrades,
            4 => Self::AnnotateOperated,
            5 => Self::draw_setting(dice),
            // The first workload is the Deployment, which has the most ways to go wrong.
            _ => Self::Act(dice.pick(&[0, 0, 1, 2]), Action::draw(dice)),
        }
    }

    fn draw_setting(dice: &mut Dice) -> Self {
        match dice.below(4) {
            0 => Self::Set("prune", true.into()),
            1 => Self::Set("catchUp", dice.one_in(2).into()),
            _ => Self::Set("templates", dice.pick(&["always", "onRollout", "never"]).into()),
        }
    }
}

impl Action {
    fn draw(dice: &mut Dice) -> Self {
        match dice.below(10) {
            0 | 1 => {
                let verb = dice.pick(&["apply", "replace", SERVER_SIDE]);
                Self::Send { verb, has_new_image: dice.one_in(2) }
            }
            2 => Self::Scale(1 + dice.below(3)),
            3 => Self::RollOut,
            4 | 5 => Self::Undo,
            6 => Self::Pause,
            7 => Self::Orphan,
            8 => Self::DeletePod,
            _ => Self::Restore,
        }
    }
}
