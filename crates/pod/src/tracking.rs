//! A GitOps tool that finds its marks on an object that is not in Git reports that object, or deletes it.

const PREFIXES: [&str; 6] = [
    "argocd.argoproj.io/",
    "kustomize.toolkit.fluxcd.io/",
    "helm.toolkit.fluxcd.io/",
    "fluxcd.io/",
    "applyset.kubernetes.io/",
    "meta.helm.sh/",
];

/// Whether this label or annotation must not pass from a user's object to what is made for it.
pub fn is_tracking(key: &str) -> bool {
    PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}
