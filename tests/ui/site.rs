//! A UI and a client for it.

use std::{
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use firesteel::{Builder, Event, ObserverSettings, WebUi, prelude::*};
use serde_json::Value;

pub struct Site {
    pub url: String,
}

pub fn any_port() -> ObserverSettings {
    let mut settings = ObserverSettings::default();
    settings.ui_port = 0;
    settings
}

pub fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    config.timeout_global(Some(Duration::from_secs(120))).build().into()
}

pub fn builder() -> Builder {
    firesteel::builder().master("local[2]").configure(|settings| settings.observers.ui = Some(false))
}

impl Site {
    pub fn live() -> (Context, Self) {
        Self::watching(builder())
    }

    pub fn watching(builder: Builder) -> (Context, Self) {
        let ui = WebUi::start(&any_port()).unwrap();
        let site = Self { url: ui.server().url() };
        (builder.listener(ui).build().unwrap(), site)
    }

    pub fn replay(events: impl IntoIterator<Item = Event>) -> (WebUi, Self) {
        let ui = WebUi::replay(events.into_iter().map(Ok), &any_port()).unwrap();
        let site = Self { url: ui.server().url() };
        (ui, site)
    }

    pub fn get(&self, path: &str) -> String {
        let mut response = client().get(format!("{}{path}", self.url)).call().unwrap();
        assert_eq!(response.status(), 200, "{path}");
        response.body_mut().read_to_string().unwrap()
    }

    pub fn api(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(&format!("api/{path}"))).unwrap()
    }

    /// Starts a job that runs until it is cancelled, and returns once the UI knows of it.
    pub fn start_endless_job(&self, sc: &Context) -> JoinHandle<firesteel::Result<u64>> {
        let (started, has_started) = mpsc::channel();
        let endless = sc.range_with(0..1u64, 1).transform(false, move |_, task, _: &mut firesteel::Emitter<u64>| {
            let _ = started.send(());
            loop {
                task.check()?;
                thread::sleep(Duration::from_millis(5));
            }
        });
        let job = thread::spawn(move || endless.count());
        has_started.recv().unwrap();
        job
    }
}

/// A stored sample of the event log.
pub fn sample(name: &str) -> Vec<Event> {
    let path = format!("{}/observers/samples/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    firesteel::EventLogReader::open(path.as_ref()).unwrap().map(Result::unwrap).collect()
}

pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// One field of each object in a list.
pub fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).expect(pointer).clone()).collect()
}
