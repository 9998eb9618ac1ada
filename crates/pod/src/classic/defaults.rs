use clap::Args;

/// What a classic runner's pod gets where its spec is silent. The flags have ARC's names and defaults.
#[derive(Clone, Debug, Args)]
pub struct PodDefaults {
    /// The image of classic runners that name none
    #[arg(long, value_name = "IMAGE", default_value = "summerwind/actions-runner:latest")]
    pub runner_image: String,

    /// A pull Secret for classic runners that name none. Repeatable
    #[arg(long = "runner-image-pull-secret", value_name = "NAME")]
    pub image_pull_secrets: Vec<String>,

    /// The image of Docker sidecars that name none
    #[arg(long, value_name = "IMAGE", default_value = "docker:dind")]
    pub docker_image: String,

    /// The group of Docker's socket, unless the runner image's name shows its Ubuntu release
    #[arg(long, value_name = "GID", default_value_t = 1001)]
    pub docker_gid: u32,

    /// The registry mirror of classic runners that name none
    #[arg(long, value_name = "URL", default_value = "", hide_default_value = true)]
    pub docker_registry_mirror: String,

    /// Classic runners report their phase and job to hookd
    #[arg(long = "runner-status-update-hook")]
    pub status_hook: bool,

    /// Labels that every classic runner registers with. Comma-separated, and repeatable
    #[arg(long = "common-runner-labels", value_name = "LABELS", value_delimiter = ',')]
    pub common_labels: Vec<String>,
}
