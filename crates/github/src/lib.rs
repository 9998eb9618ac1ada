//! Credentials and the runner scale-set protocol of GitHub Actions.
