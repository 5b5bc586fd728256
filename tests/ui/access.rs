//! Where the UI listens, and whom it answers.

use std::{
    assert_matches,
    net::{TcpListener, TcpStream},
    time::Duration,
};

use firesteel::{Error, WebUi};

use crate::site::{Site, any_port, client};

const PATHS: [&str; 6] = ["", "job?id=0", "api/jobs", "api/application", "metrics", "style.css"];

/// Asks for every kind of path, and to cancel job 0.
fn assert_refused(base: &str, headers: &[(&str, &str)]) {
    let requests = PATHS.map(|path| ("GET", path)).into_iter().chain([("POST", "api/jobs/0/cancel")]);
    for (method, path) in requests {
        let request = ureq::http::Request::builder().method(method).uri(format!("{base}{path}"));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let mut response = client().run(request.body(()).unwrap()).unwrap();
        assert_eq!(response.status(), 403, "{base}{path} with {headers:?}");
        assert_eq!(response.body_mut().read_to_string().unwrap(), "Open the whole address that the program printed.\n");
    }
}

#[test]
fn a_request_with_no_token_or_from_another_origin_gets_nothing_and_cancels_nothing() {
    let (sc, site) = Site::live();
    let job = site.start_endless_job(&sc);
    let (origin, token) = site.url.trim_end_matches('/').rsplit_once('/').unwrap();

    assert_refused(&format!("{origin}/"), &[]);
    assert_refused(&format!("{origin}/{}/", "0".repeat(token.len())), &[]);
    assert_refused(&format!("{origin}/{}/", &token[..token.len() - 1]), &[]);
    for other in ["http://elsewhere.invalid", "http://127.0.0.1:1", "null"] {
        assert_refused(&site.url, &[("origin", other)]);
    }
    assert_refused(&site.url, &[("host", "elsewhere.invalid"), ("origin", "http://elsewhere.invalid")]);
    let cancel = format!("{}api/jobs/0/cancel", site.url);
    assert_eq!(client().get(&cancel).call().unwrap().status(), 405);
    assert_eq!(site.api("jobs/0")["status"], "running");

    assert_eq!(client().post(&cancel).header("origin", origin).send_empty().unwrap().status(), 204);
    assert_matches!(job.join().unwrap(), Err(Error::Cancelled { .. }));
    assert_eq!(site.api("jobs/0")["status"], "cancelled");
}

#[test]
fn the_address_works_through_a_tunnel_and_without_its_last_slash() {
    let (_sc, site) = Site::live();
    assert_eq!(client().get(&site.url).header("host", "localhost:9999").call().unwrap().status(), 200);
    assert_eq!(client().get(site.url.trim_end_matches('/')).call().unwrap().status(), 200);
}

#[test]
fn a_busy_port_is_passed_over() {
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut settings = any_port();
    settings.ui_port = busy.local_addr().unwrap().port();
    let ui = WebUi::start(&settings).unwrap();
    let address: ureq::http::Uri = ui.server().url().parse().unwrap();
    assert_eq!(address.host(), Some("127.0.0.1"));
    assert!((1..32).contains(&(address.port_u16().unwrap() - settings.ui_port)), "{address}");
    assert!(Site { url: ui.server().url() }.get("").contains("No action has run yet"));
}

#[test]
fn a_connection_past_the_limit_waits_its_turn_and_jobs_go_on() {
    let (sc, site) = Site::live();
    let address = site.url.split('/').nth(2).unwrap();
    let idle: Vec<_> = (0..64).map(|_| TcpStream::connect(address).unwrap()).collect();
    let impatient = client().get(&site.url).config().timeout_global(Some(Duration::from_millis(300))).build();
    assert_matches!(impatient.call(), Err(ureq::Error::Timeout(_)));
    assert_eq!(sc.range(0..10).count().unwrap(), 10);
    drop(idle);
    assert_eq!(site.api("jobs/0")["status"], "succeeded");
}

#[test]
fn a_token_from_the_settings_is_used_but_never_printed() {
    let (mut settings, token) = (any_port(), "k".repeat(32));
    settings.ui_token = token.parse().ok();
    let ui = WebUi::start(&settings).unwrap();
    assert!(ui.server().url().contains(&token) && !ui.server().to_string().contains(&token));
    assert!(Site { url: ui.server().url() }.get("metrics").contains("firesteel_jobs_running 0"));

    settings.ui_token = format!("{token}/").parse().ok();
    assert!(WebUi::start(&settings).err().unwrap().to_string().contains("FIRESTEEL_UI_TOKEN"));
}
