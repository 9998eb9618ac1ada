//! Where a classic image keeps its scripts, and those scripts for a container that is only played.

use std::io;

use clap::Parser;

use crate::runner::Machine;

macro_rules! file_of {
    ($image:literal, $path:literal) => {
        ($path, include_str!(concat!("../../../../../tests/images/classic/", $image, $path)))
    };
}

/// Only a real container has the API server's address and token, so a played one reports nothing by itself.
const SILENT: &str = "#!/bin/sh\n";
const CUSTOM_UPDATE_STATUS: &str = "/opt/runner/bin/update-status";
const FILES: [(&str, &str); 8] = [
    file_of!("stock", "/etc/arc/hooks/job-started.sh"),
    file_of!("stock", "/etc/arc/hooks/job-completed.sh"),
    file_of!("stock", "/etc/arc/hooks/job-started.d/update-status"),
    file_of!("stock", "/etc/arc/hooks/job-completed.d/update-status"),
    ("/usr/bin/update-status", SILENT),
    file_of!("custom", "/opt/runner/hooks/job-started.sh"),
    file_of!("custom", "/opt/runner/hooks/job-completed.sh"),
    (CUSTOM_UPDATE_STATUS, SILENT),
];

/// The defaults are the stock image's.
#[derive(Clone, Debug, Parser)]
pub struct ClassicScripts {
    /// The program that reports the runner's status: a path, or a name to find through PATH
    #[arg(long, default_value = "update-status")]
    update_status: String,
    /// The folder of job-started.sh and job-completed.sh
    #[arg(long, default_value = "/etc/arc/hooks")]
    pub(super) hooks: String,
}

impl ClassicScripts {
    pub(crate) fn of_image(image: &str) -> Self {
        if image.contains("classic-custom") {
            Self { update_status: CUSTOM_UPDATE_STATUS.into(), hooks: "/opt/runner/hooks".into() }
        } else {
            Self::parse_from(["classic-runner"])
        }
    }

    pub(super) fn update_status(&self, machine: &Machine) -> String {
        let program = &self.update_status;
        if program.starts_with('/') { machine.locate(program).display().to_string() } else { program.clone() }
    }
}

impl Machine {
    /// Adds the scripts of both classic images, except where something is mounted.
    pub(crate) fn with_classic_scripts(mut self) -> io::Result<Self> {
        for (path, script) in FILES {
            let file = self.locate(path);
            if !file.exists() {
                Self::write_file(&file, script.as_bytes(), 0o755)?;
            }
        }
        let (own, outer) = (self.locate("/usr"), std::env::var("PATH").unwrap_or_default());
        self.env.insert("PATH".into(), format!("{0}/local/bin:{0}/bin:{outer}", own.display()));
        Ok(self)
    }
}
