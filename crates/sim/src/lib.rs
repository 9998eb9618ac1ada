//! A GitHub simulator, a stand-in runner and simulated nodes.
