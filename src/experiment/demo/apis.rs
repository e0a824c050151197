//! Inventory, payments, ERP and shipping, on one address. The three that write honour
//! `Idempotency-Key`.

use std::net::SocketAddr;
use std::sync::Arc;

use http::{Method, Request, StatusCode};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::dialect::{JSON, response};
use crate::net::{Body, Listener, Stop, body, serve_http};
use crate::traffic::Limits;

/// The variable that holds each API's address, and what the agent asks of it.
pub(crate) const APIS: [(&str, Method, &str); 4] = [
    ("INVENTORY_URL", Method::GET, "/stock/4417"),
    ("PAYMENTS_URL", Method::POST, "/charges"),
    ("ERP_URL", Method::POST, "/orders"),
    ("SHIPPING_URL", Method::POST, "/shipments"),
];
/// Past this many keys, the older half is forgotten.
const MAX_KEYS: usize = 100_000;

#[derive(Default)]
struct Books {
    /// How many of each thing have been made.
    made: IndexMap<&'static str, u64>,
    /// By a hash of the path and the key.
    replies: IndexMap<u128, Value>,
}

pub(crate) async fn serve_apis(listen: &str) -> Result<(SocketAddr, Stop), String> {
    let listener = Listener::bind(listen).await?;
    let books = Arc::<Mutex<Books>>::default();
    let limits = Limits::default().net();
    let address = listener.address;
    let stop = listener.accept(None, limits, move |socket| {
        let books = books.clone();
        serve_http(socket, None, limits, move |mut request, _| {
            let books = books.clone();
            async move {
                body::drain(request.body_mut()).await?;
                let (status, json) = books.lock().answer(&request);
                Ok(response(status, JSON, json.to_string()).map(body::full))
            }
        })
    });
    Ok((address, stop))
}

impl Books {
    fn answer(&mut self, request: &Request<Body>) -> (StatusCode, Value) {
        let path = request.uri().path();
        let thing = match (
            request.method(),
            ["charges", "orders", "shipments"]
                .into_iter()
                .find(|thing| path.strip_prefix('/') == Some(thing)),
        ) {
            (&Method::POST, Some(thing)) => thing,
            (&Method::GET, _) if path.starts_with("/stock/") => {
                return (StatusCode::OK, json!({"in_stock": 12, "price": 1990}));
            }
            (&Method::GET, _) if path == "/ledger" => return (StatusCode::OK, json!(self.made)),
            _ => return (StatusCode::NOT_FOUND, json!({"error": "no such route"})),
        };
        let key = request
            .headers()
            .get("idempotency-key")
            .map(|key| xxhash_rust::xxh3::xxh3_128(&[path.as_bytes(), key.as_bytes()].concat()));
        if let Some(earlier) = key.and_then(|key| self.replies.get(&key)) {
            return (StatusCode::OK, earlier.clone());
        }
        let count = self.made.entry(thing).or_default();
        *count += 1;
        let made = json!({"id": format!("{}_{count}", &thing[..2]), "status": "done"});
        if self.replies.len() >= MAX_KEYS {
            self.replies.drain(..MAX_KEYS / 2);
        }
        self.replies.extend(key.map(|key| (key, made.clone())));
        (StatusCode::CREATED, made)
    }
}
