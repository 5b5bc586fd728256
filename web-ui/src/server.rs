//! An HTTP server on loopback, with a thread of its own.

use std::{
    fmt, io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::Arc,
    thread::{self, JoinHandle},
};

use axum::{Router, http::header::CONTENT_TYPE, middleware, routing::get, serve::Listener};
use firesteel_rdd_core::ObserverSettings;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::sync::{Semaphore, oneshot};

use crate::guard::guard;

/// How many ports are tried in order, before any free one will do.
const PORTS_TRIED: u16 = 32;

/// Further connections wait, so that they cannot use up the file descriptors that jobs need.
const MOST_CONNECTIONS: usize = 64;

const ASSETS: [(&str, &str, &str); 3] = [
    ("/style.css", "text/css", include_str!("../assets/style.css")),
    ("/live.js", "text/javascript", include_str!("../assets/live.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// Serves pages to whoever has its address, until it is dropped.
///
/// It prints as its address. A token from the settings outlasts the run, so that is printed as its variable's name.
pub struct Server {
    address: SocketAddr,
    token: Arc<str>,
    is_token_random: bool,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Serves `routes`, and the assets that [`html::Frame`](crate::html::Frame) needs, below a secret path.
    pub fn start(routes: Router, settings: &ObserverSettings) -> io::Result<Self> {
        let token = token(settings)?;
        let listener = bind(settings.ui_port)?;
        let address = listener.local_addr()?;

        let routes = ASSETS.into_iter().fold(routes, |routes, (path, kind, content)| {
            routes.route(path, get(async move || ([(CONTENT_TYPE, kind)], content)))
        });
        // The guard takes the token off the path, so it must run before any routing.
        let app = Router::new().fallback_service(routes).layer(middleware::from_fn_with_state(token.clone(), guard));

        let (stop, stopped) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        runtime.spawn(serve(listener, app));
        let thread = thread::Builder::new().name("firesteel-ui".to_owned()).spawn(move || {
            let _ = runtime.block_on(stopped);
            // A cancellation may be waiting for the scheduler, which may be what is dropping this server.
            runtime.shutdown_background();
        })?;
        Ok(Self { address, token, is_token_random: settings.ui_token.is_none(), running: Some((stop, thread)) })
    }

    /// Its address, with the token.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}/{}/", self.address, if self.is_token_random { &self.token } else { "$FIRESTEEL_UI_TOKEN" })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn serve(mut listener: tokio::net::TcpListener, app: Router) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (stream, _) = Listener::accept(&mut listener).await;
        let service = TowerToHyperService::new(app.clone());
        tokio::spawn(async move {
            // Given a timer, hyper hangs up on a client that sends no request for 30 seconds.
            let _ =
                http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service).await;
            drop(place);
        });
    }
}

fn token(settings: &ObserverSettings) -> io::Result<Arc<str>> {
    let Some(token) = &settings.ui_token else { return Ok(format!("{:032x}", rand::random::<u128>()).into()) };
    if !token.expose().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(io::Error::other("FIRESTEEL_UI_TOKEN may hold only letters, digits, `-` and `_`"));
    }
    Ok(token.expose().into())
}

fn bind(first: u16) -> io::Result<TcpListener> {
    let ports = (first..=first.saturating_add(PORTS_TRIED - 1)).chain([0]);
    let listener = TcpListener::bind(&*ports.map(|port| (Ipv4Addr::LOCALHOST, port).into()).collect::<Vec<_>>())?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}
