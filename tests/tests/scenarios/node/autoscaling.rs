//! The webhook server, from the controller's image and behind its Service.

use paddock_tests::classic;

use crate::autoscaler::{autoscale_by_jobs, connect_webhook, wait_for_replicas};
use crate::prelude::*;

scenarios![a_delivery_takes_a_pool_from_zero_and_back { own: Some(classic::with_webhook) }];

fn a_delivery_takes_a_pool_from_zero_and_back(s: &Scenario) -> Result<()> {
    connect_webhook(s)?;
    let pool = s.deploy("on-demand", 0, &json!({}))?;
    autoscale_by_jobs(s, "on-demand", &json!({"scaleDownDelaySecondsAfterScaleOut": 600}))?;

    assert_mentions(&pool.run_script("echo built on demand")?, &["built on demand"]);
    wait_for_replicas(&pool, 0)?;
    s.nothing_left()?;
    assert_eq!(s.history.objects(kinds::CLASSIC_RUNNERS).len(), 1);
    Ok(())
}
