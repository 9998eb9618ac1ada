//! Paddock's Kubernetes resources, and the names that go with them.
