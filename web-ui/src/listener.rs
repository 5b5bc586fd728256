//! The UI as a scheduler's listener.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{SyncSender, sync_channel},
    },
    thread,
};

use firesteel_dag_scheduler::{Event, Listener, SchedulerHandle};
use firesteel_rdd_core::ObserverSettings;

use crate::{routes, server::Server, store::Store};

/// A listener that serves what it hears as a web UI, until it is dropped.
pub struct WebUi {
    store: Arc<Store>,
    server: Server,
    /// Wakes the thread that applies events, so that the scheduler does not have to. It ends when this drops.
    batches: SyncSender<()>,
}

impl WebUi {
    /// Starts serving, with nothing to show until the first event.
    pub fn start(settings: &ObserverSettings) -> io::Result<Self> {
        Self::serve(Store::default(), settings)
    }

    /// Serves a past application, such as an event log holds. What never ended in it is shown as unfinished.
    pub fn replay(
        events: impl IntoIterator<Item = io::Result<Event>>,
        settings: &ObserverSettings,
    ) -> io::Result<Self> {
        let store = Store::default();
        for event in events {
            store.record(event?);
        }
        store.read().close();
        Self::serve(store, settings)
    }

    /// Where it is served. Anyone on this machine who has the address can see the UI and cancel jobs.
    pub fn server(&self) -> &Server {
        &self.server
    }

    fn serve(store: Store, settings: &ObserverSettings) -> io::Result<Self> {
        let store = Arc::new(store);
        let server = Server::start(routes::all(store.clone()), settings)?;
        let ((batches, due), model) = (sync_channel(1), store.clone());
        thread::Builder::new()
            .name("firesteel-ui-model".to_owned())
            .spawn(move || due.iter().for_each(|()| drop(model.read())))?;
        Ok(Self { store, server, batches })
    }
}

impl Listener for WebUi {
    fn on_event(&mut self, event: &Event) {
        if self.store.record(event.clone()) {
            let _ = self.batches.try_send(());
        }
    }

    fn attach(&mut self, scheduler: SchedulerHandle) {
        self.store.attach(scheduler);
    }
}
