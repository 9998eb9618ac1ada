//! What every Paddock service needs: client, leader election, health, metrics, logs and shutdown.
