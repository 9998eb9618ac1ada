use clap::Parser;
use paddock_history::Flags;

// A long report must not hold up the watches.
#[tokio::main(worker_threads = 2)]
async fn main() -> anyhow::Result<()> {
    Box::pin(paddock_history::run(Flags::parse())).await
}
