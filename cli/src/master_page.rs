//! The master's own page: agents, drivers, offers and shares.

use axum::{Json, Router, extract::State, routing::get};
use bytesize::ByteSize;
use firesteel_rdd_core::ObserverSettings;
use firesteel_scheduler_cluster::{
    MasterHandle, MasterServer,
    offers::{AgentSnapshot, DriverSnapshot, MasterSnapshot, OfferSnapshot, Resources},
};
use firesteel_web_ui::{
    Server,
    html::{Frame, figure, meter, table},
};
use maud::{Html, html};

/// Serves the page until the result is dropped. A master runs without it if it is turned off or cannot start.
pub fn serve(master: &MasterServer, settings: &ObserverSettings) -> Option<Server> {
    if settings.ui == Some(false) {
        return None;
    }
    let address = format!("firesteel://{}", master.address());
    let routes = Router::new()
        .route("/", get(async move |State(master): State<MasterHandle>| page(&address, &master.snapshot())))
        .route("/api/cluster", get(async |State(master): State<MasterHandle>| Json(master.snapshot())))
        .with_state(master.handle());
    Server::start(routes, settings)
        .inspect(|server| tracing::info!("the master's page is at {server}"))
        .inspect_err(|error| tracing::warn!("the master's page cannot start: {error}"))
        .ok()
}

fn page(address: &str, cluster: &MasterSnapshot) -> Html {
    let used: Resources = cluster.agents.iter().map(|agent| agent.used).sum();
    let agents = cluster.agents.iter().map(agent_row);
    let drivers = cluster.drivers.iter().map(driver_row);
    let offers = cluster.offers.iter().map(|offer| offer_row(cluster, offer));
    let content = html! {
        h1 { "Cluster" }
        dl.figures {
            (figure("Agents", cluster.agents.len()))
            (figure("Drivers", cluster.drivers.len()))
            (figure("CPUs in use", cpus(used, cluster.total)))
            (figure("Memory in use", memory(used, cluster.total)))
        }
        h2 { "Agents" }
        (table(&["Host", "Id", "CPUs in use", "Memory in use", ">Executors"], agents, "No agent has joined."))
        h2 { "Drivers" }
        (table(&["Program", "Id", "Status", "Dominant share", "Holds"], drivers, "No program is connected."))
        h2 { "Offers" }
        (table(&["From", "To", "Resources"], offers, "No offer awaits an answer."))
    };
    Frame { subject: address, title: "Cluster", tabs: &[], tab: "", is_live: true, state: "Live" }.around(content)
}

fn agent_row(agent: &AgentSnapshot) -> Html {
    html! {
        tr {
            td.name { (agent.host) }
            td.faint { (agent.id) }
            td { (cpus(agent.used, agent.total)) }
            td { (memory(agent.used, agent.total)) }
            td.n { (agent.executors.len()) }
        }
    }
}

fn driver_row(driver: &DriverSnapshot) -> Html {
    let percent = (driver.dominant_share * 100.0).round() as u64;
    html! {
        tr {
            td.name { (driver.name) }
            td.faint { (driver.id) }
            td {
                @if driver.wants_offers { span.status.running { "wants more" } } @else { span.status { "has enough" } }
            }
            td { (meter(percent, 100, format!("{percent}%"))) }
            td { (driver.used) }
        }
    }
}

fn offer_row(cluster: &MasterSnapshot, offer: &OfferSnapshot) -> Html {
    let host = cluster.agents.iter().find(|agent| agent.id == offer.agent).map_or("", |agent| &agent.host);
    let name = cluster.drivers.iter().find(|driver| driver.id == offer.driver).map_or("", |driver| &driver.name);
    html! {
        tr {
            td.name { (host) " " span.faint { (offer.agent) } }
            td.name { (name) " " span.faint { (offer.driver) } }
            td { (offer.resources) }
        }
    }
}

fn cpus(used: Resources, total: Resources) -> Html {
    meter(used.cpus.into(), total.cpus.into(), format!("{} of {}", used.cpus, total.cpus))
}

fn memory(used: Resources, total: Resources) -> Html {
    meter(used.memory, total.memory, format!("{} of {}", ByteSize(used.memory), ByteSize(total.memory)))
}

#[cfg(test)]
mod tests {
    use firesteel_scheduler_cluster::offers::{AgentId, DriverId, OfferId};

    use super::*;

    #[test]
    fn drivers_show_their_shares_and_offers() {
        let (agent, driver, some) = (AgentId(1), DriverId(2), Resources { cpus: 2, memory: 1 << 30 });
        let name = "<b>etl</b>".to_owned();
        let cluster = MasterSnapshot {
            total: some + some,
            agents: vec![AgentSnapshot { id: agent, host: "anvil".into(), total: some, used: some, executors: vec![] }],
            drivers: vec![DriverSnapshot {
                id: driver,
                name,
                used: some,
                offered: some,
                dominant_share: 0.5,
                wants_offers: true,
            }],
            offers: vec![OfferSnapshot { id: OfferId(3), agent, driver, resources: some }],
        };
        let page = page("firesteel://anvil:7077", &cluster).into_string();
        let (drivers, offers) = page.split_once("<h2>Drivers").unwrap().1.split_once("<h2>Offers").unwrap();
        assert!(drivers.contains("&lt;b&gt;etl") && drivers.contains("50%"), "{drivers}");
        assert!(offers.contains("anvil") && offers.contains("&lt;b&gt;etl") && offers.contains("2 CPUs and 1.0 GiB"));
    }
}
