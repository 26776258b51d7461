//! The paths for Eiffel events.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use testsieve_api::Provenance;
use testsieve_config::check_name;
use testsieve_eiffel::{EventLog, EventsRequest, EventsStatusQuery, LineageQuery};
use testsieve_service::Session;

use crate::body::Body;
use crate::endpoint::{Endpoint, Posted};
use crate::problem::Refusal;

/// One Eiffel event, an array of them, or JSON Lines. Of the query, only `product` applies.
#[derive(Deserialize, JsonSchema)]
struct EiffelEvents(#[schemars(with = "Value")] EventsRequest);

pub fn endpoints() -> [Endpoint; 4] {
    [
        Endpoint::post(
            "/v1/eiffel/events",
            "Take in Eiffel events",
            |session, EiffelEvents(request)| session.receive_events(request.clone()),
        ),
        Endpoint::post(
            "/v1/eiffel/batches",
            "Take in events that the command line has read",
            Session::add_events,
        ),
        Endpoint::query(
            "/v1/eiffel/trace",
            "The tests and changes of a change or an artifact",
            |session, query: LineageQuery| session.lineage(&query),
        ),
        Endpoint::query(
            "/v1/eiffel/status",
            "What is stored, set aside and waiting",
            |session, _: EventsStatusQuery| session.events_status(),
        ),
    ]
}

impl Posted for EventsRequest {}

impl Posted for EiffelEvents {
    const HAS_QUERY: bool = true;

    fn read(body: Body, query: Provenance) -> Result<Self, Refusal> {
        if query != (Provenance { product: query.product.clone(), ..Provenance::default() }) {
            return Err(Refusal::malformed("this path takes only `product` in its query"));
        }
        let product = Some(query.product).filter(|product| !product.is_empty());
        product.as_deref().map(check_name).transpose().map_err(Refusal::malformed)?;
        let (mut events, set_aside) =
            testsieve_eiffel::read_file("the request body", &body.whole()?)
                .map_err(Refusal::malformed)?;
        if events.is_empty() {
            return Err(Refusal::malformed("the request body holds no event"));
        }
        let intake = testsieve_eiffel::Intake { product, ..Default::default() };
        events.iter_mut().for_each(|event| intake.annotate(event));
        Ok(Self(EventsRequest { events, set_aside }))
    }
}
