//! A model server on loopback that answers as the test tells it to, one request at a time.

use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::header::CONTENT_TYPE,
    response::IntoResponse,
    routing::post,
};
use harness::soon;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

pub struct Model {
    pub url: String,
    requests: mpsc::UnboundedReceiver<Request>,
}

/// The agent waits until it is answered.
pub struct Request {
    pub body: Value,
    answer: oneshot::Sender<Vec<Value>>,
}

impl Model {
    /// Serves one route.
    pub async fn start(path: &str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, (sender, requests)) =
            (format!("http://{}", listener.local_addr().unwrap()), mpsc::unbounded_channel());
        let routes = Router::new().route(path, post(stream)).layer(DefaultBodyLimit::disable()).with_state(sender);
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, requests }
    }

    pub async fn next(&mut self) -> Request {
        soon("a model request", self.requests.recv()).await.unwrap()
    }
}

impl Request {
    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        let body = self.body.to_string();
        let turns = self.body["input"].as_array().or(self.body["contents"].as_array()).unwrap();
        assert!(body.contains(text), "{text} is not in a request that ends {:?}", turns.last());
        self
    }

    pub fn lacks(&self, text: &str) -> bool {
        !self.body.to_string().contains(text)
    }

    pub fn answer(self, events: Vec<Value>) {
        self.answer.send(events).unwrap();
    }
}

async fn stream(State(requests): State<mpsc::UnboundedSender<Request>>, body: String) -> impl IntoResponse {
    let (answer, events) = oneshot::channel();
    let _ = requests.send(Request { body: serde_json::from_str(&body).unwrap(), answer });
    let events = events.await.unwrap_or_default();
    ([(CONTENT_TYPE, "text/event-stream")], events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}
