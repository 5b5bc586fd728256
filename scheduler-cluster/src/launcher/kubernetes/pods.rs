//! Running one executor as a Pod.

use std::pin::pin;

use async_trait::async_trait;
use firesteel_dag_scheduler::ExecutorLoss;
use futures_util::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{ListParams, WatchEvent, WatchParams},
};

use super::{
    api::{self, WATCH_TIME},
    blueprint::Blueprint,
    status::{self, Verdict},
};
use crate::{
    launcher::fleet::{Attempt, Delay, Platform},
    ticket::Place,
};

pub(super) struct Pods {
    pub api: Api<Pod>,
    pub blueprint: Blueprint,
}

#[async_trait]
impl Platform for Pods {
    async fn run(&self, attempt: &Attempt) -> ExecutorLoss {
        let pod = self.blueprint.pod(&attempt.order);
        let refused = |reason| ExecutorLoss { reason, caused_by_tasks: false };
        let loss = tokio::select! {
            outcome = self.create_and_follow(&pod, attempt) => outcome.unwrap_or_else(refused),
            loss = attempt.unwanted() => loss,
        };
        api::delete(&self.api, &pod).await;
        loss
    }

    fn locate(&self, _: &Place) -> String {
        "on Kubernetes".to_owned()
    }
}

impl Pods {
    async fn create_and_follow(&self, pod: &Pod, attempt: &Attempt) -> Result<ExecutorLoss, String> {
        let name = pod.name_any();
        attempt.report(Delay::Usual(format!("the API server has yet to accept Pod {name}")));
        let stuck = |reason| attempt.report(Delay::Stuck(format!("an executor's Pod cannot be created: {reason}")));
        api::persist(|| api::create(&self.api, pod), stuck).await?;
        let blind = |reason| attempt.report(Delay::Usual(reason));
        loop {
            if let Some(loss) = api::persist(|| self.follow(&name, attempt), blind).await? {
                return Ok(loss);
            }
        }
    }

    /// Reports on a Pod for the length of one watch, and returns why it ended if it did.
    async fn follow(&self, name: &str, attempt: &Attempt) -> kube::Result<Option<ExecutorLoss>> {
        let look_at = |pod: &Pod| match status::judge(pod) {
            Verdict::Alive(delay) => {
                attempt.report(delay);
                None
            }
            Verdict::Ended(loss) => Some(loss),
        };
        // Unlike the Pod's own version, a list's is always recent enough to watch from.
        let selector = format!("metadata.name={name}");
        let list = self.api.list(&ListParams::default().fields(&selector)).await?;
        let mut loss = list.items.first().map_or_else(|| Some(status::deleted(name, None)), look_at);
        if loss.is_some() {
            return Ok(loss);
        }
        let params = WatchParams::default().fields(&selector).timeout(WATCH_TIME.as_secs() as u32);
        let mut events = pin!(self.api.watch(&params, &list.metadata.resource_version.unwrap_or_default()).await?);
        while loss.is_none()
            && let Some(event) = events.try_next().await?
        {
            loss = match event {
                WatchEvent::Added(pod) | WatchEvent::Modified(pod) => look_at(&pod),
                WatchEvent::Deleted(pod) => Some(status::deleted(name, pod.status.as_ref())),
                WatchEvent::Bookmark(_) => None,
                WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
            };
        }
        Ok(loss)
    }
}
