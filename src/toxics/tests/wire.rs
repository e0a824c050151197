//! The wire toxics' timing, on a paused clock and through an HTTP reply.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::time::{Instant, sleep, sleep_until};

use crate::net::Body;
use crate::net::body::Response;
use crate::toxics::engine::{Action, Chaos, Level, shape_reply};
use crate::toxics::installed::Installed;
use crate::toxics::shorthand::parse_shorthand;
use crate::traffic::{Classification, RequestContext};

fn toxic(spec: &str) -> Arc<Installed> {
    Arc::new(Installed::new(parse_shorthand(spec).unwrap(), None).unwrap())
}

/// What the client sees of chunks that the upstream sends at the given milliseconds, as
/// `time:what`.
async fn timeline(toxic: Arc<Installed>, chunks: &[(u64, &str)]) -> String {
    let start = Instant::now();
    let chunks: Vec<_> = chunks
        .iter()
        .map(|(at, text)| {
            (
                start + Duration::from_millis(*at),
                Bytes::from(text.to_string()),
            )
        })
        .collect();
    let body = StreamBody::new(stream::iter(chunks).then(|(at, bytes)| async move {
        sleep_until(at).await;
        Ok(Frame::data(bytes))
    }));
    let chaos = Chaos {
        enabled: true,
        level: Level::default(),
        seed: 1,
    };
    let activation = toxic
        .draw(
            chaos,
            "proxy",
            None,
            &Arc::new(RequestContext::new(
                Arc::default(),
                Classification::default(),
            )),
        )
        .unwrap();
    let Action::Wire(wire) = &*toxic.action else {
        panic!("not a wire toxic")
    };

    let stamp = |what: &str| format!("{}:{what}", start.elapsed().as_millis());
    let mut reply = match shape_reply(&**wire, activation, Response::new(Body::new(body))).await {
        Ok(reply) => reply,
        Err(failure) => return stamp(&format!("{:?}", failure.cut)),
    };
    let mut seen = vec![stamp("head")];
    while let Some(frame) = reply.frame().await {
        match frame {
            Ok(frame) => seen.push(stamp(str::from_utf8(frame.data_ref().unwrap()).unwrap())),
            Err(failure) => {
                return format!(
                    "{} {}",
                    seen.join(" "),
                    stamp(&format!("{:?}", failure.cut))
                );
            }
        }
    }
    format!("{} {}", seen.join(" "), stamp("end"))
}

const THREE: &[(u64, &str)] = &[(0, "abcd"), (10, "ef"), (500, "g")];

#[tokio::test(start_paused = true)]
async fn each_toxic_keeps_its_times() {
    for (spec, expected) in [
        ("noop", "0:head 0:abcd 10:ef 500:g 500:end"),
        (
            "latency:latency=100",
            "100:head 100:abcd 110:ef 600:g 600:end",
        ),
        ("slow_close:delay=70", "0:head 0:abcd 10:ef 500:g 570:end"),
        (
            "slicer:average_size=2,delay=20ms",
            "0:head 0:ab 20:cd 40:ef 500:g 500:end",
        ),
        ("slicer", "0:head 0:abcd 10:ef 500:g 500:end"),
        ("limit_data:bytes=5", "0:head 0:abcd 10:e 10:Close"),
        ("limit_data:bytes=4", "0:head 0:abcd 0:Close"),
        ("limit_data", "0:head 0:Close"),
        ("limit_data:bytes=8", "0:head 0:abcd 10:ef 500:g 500:end"),
        ("limit_time:time=200ms", "0:head 0:abcd 10:ef 200:Close"),
        ("packet_loss:loss_rate=1", "0:head 500:end"),
        ("timeout:timeout=300", "300:Close"),
        ("reset_peer:timeout=30", "30:Reset"),
    ] {
        assert_eq!(timeline(toxic(spec), THREE).await, expected, "{spec}");
    }
}

#[tokio::test(start_paused = true)]
async fn bandwidth_sends_a_tenth_of_a_second_at_a_time() {
    let seen = timeline(toxic("bandwidth:rate=1"), &[(0, &"x".repeat(250))]).await;
    assert_eq!(
        seen.replace(&"x".repeat(50), "L"),
        "0:head 100:LL 200:LL 250:L 250:end"
    );
}

#[tokio::test(start_paused = true)]
async fn release_lets_held_bytes_flow_and_ends_a_hang() {
    for (spec, expected) in [
        ("latency:latency=1h", "50:head 50:abcd 50:ef 500:g 500:end"),
        ("bandwidth:rate=0", "0:head 50:abcd 50:ef 500:g 500:end"),
        ("timeout", "50:Close"),
    ] {
        let toxic = toxic(spec);
        let release = async {
            sleep(Duration::from_millis(50)).await;
            toxic.release();
        };
        assert_eq!(
            tokio::join!(timeline(toxic.clone(), THREE), release).0,
            expected,
            "{spec}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn correlation_makes_losses_come_in_bursts() {
    let chunks = vec![(0, "x"); 5000];
    let passed = async |spec| timeline(toxic(spec), &chunks).await.matches('x').count();
    assert!((4400..4600).contains(&passed("packet_loss:loss_rate=0.1").await));
    // A chain that enters loss at 0.1 and stays at 0.7 spends a quarter of its time there.
    assert!((3550..3950).contains(&passed("packet_loss:loss_rate=0.1,correlation=0.6").await));
}
