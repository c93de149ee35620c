//! Every bound on input. `docs/limits.md` tells users what happens past each.

/// Kubernetes accepts a 3 MiB object, and an UPDATE carries two.
pub const PAYLOAD_BYTES: usize = 8 << 20;

/// Kubernetes accepts 10,000 levels, and the request's envelope adds two.
pub const NESTING: usize = 16_384;

/// The settings may hold this many keys and patterns, all rules together.
pub const KEYS: usize = 2_000;

/// The tables may hold this many rows and bytes, all together. Every request carries them, and all
/// policies of a policy server share one ConfigMap of 1 MiB.
pub const TABLE_ROWS: usize = 5_000;
pub const TABLE_BYTES: usize = 512 << 10;

/// This many parents are followed above one namespace.
pub const PARENT_CHAIN: usize = 16;

/// This many owners are followed above one object. A cycle ends here at the latest.
pub const OWNER_CHAIN: usize = 16;

/// The paths of a custom kind may reach this many templates in one object.
pub const TEMPLATES: usize = 512;

/// This bounds the wanted keys times the places of one object, since a pattern can multiply both.
pub const DECISIONS: usize = 250_000;

/// The API server allows this much for one object's annotations, keys and values together.
pub const ANNOTATION_BYTES: usize = 256 << 10;

/// A workload leaves this much free for the annotations that controllers add to it and to what it
/// makes. A ReplicaSet's revision history alone can take 2,000 bytes.
pub const ANNOTATION_RESERVE: usize = 4 << 10;

/// A record remembers this many values that old revisions hold without a record of their own.
pub const EARLIER_VALUES: usize = 64;

/// The API server may cut a longer warning short.
pub const WARNING_CHARS: usize = 256;

/// The API server drops the warnings that follow this many characters.
pub const ALL_WARNINGS_CHARS: usize = 4_096;

/// Kubewarden keeps the settings of all policies of a server in one ConfigMap, which holds 1 MiB.
pub const SETTINGS_BYTES: usize = 1000 << 10;
