//! The toxics on one direction of one connection, kept in step with the proxy's while bytes flow.

use std::sync::Arc;

use bytes::Bytes;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::net::Cut;
use crate::proxy::inject::Drawn;
use crate::proxy::running::{Proxy, Snapshot};
use crate::telemetry::ByteMeter;
use crate::toxics::{Action, Activation, Direction, Installed, Output, Stage};
use crate::traffic::{Classification, Limits, Request, RequestContext};

pub(super) struct Chain<'a> {
    proxy: &'a Proxy,
    direction: Direction,
    request: Option<Request>,
    /// The toxics that were drawn for the handshake, and so are not drawn again.
    drawn: Vec<Drawn>,
    /// Whether the handshake's exchange lasts as long as the tunnel, and records what its toxics do.
    is_recorded: bool,
    /// How many bytes have left, apart from a WebSocket's close frame.
    pub(super) delivered: u64,
    snapshot: Arc<Snapshot>,
    /// This chain's own child of the snapshot's token, so that connections share no lock.
    changed: CancellationToken,
    /// Takes the input, so that there is always a first stage.
    inlet: Stage,
    /// In the order that bytes pass them.
    links: Vec<Link>,
    /// Whether the toxics of `snapshot` have been drawn.
    in_step: bool,
}

#[derive(Default)]
struct Link {
    /// `None` once the toxic is gone. The link then stays until it has passed on what it held.
    toxic: Option<Arc<Installed>>,
    /// Where its activation is recorded, if it was drawn.
    context: Option<Arc<RequestContext>>,
    /// When its schedule next calls for a new draw.
    edge: Option<Instant>,
    stage: Stage,
}

/// What a tunnel takes over from the exchange that opened it.
pub(in crate::proxy::ingress) struct Handshake {
    /// For toxics to match on.
    pub(in crate::proxy::ingress) request: Request,
    pub(in crate::proxy::ingress) drawn: Vec<Drawn>,
    pub(in crate::proxy::ingress) is_recorded: bool,
}

impl<'a> Chain<'a> {
    /// Takes this direction's draws out of `handshake`, which is `None` for raw TCP.
    pub(super) fn new(
        proxy: &'a Proxy,
        direction: Direction,
        mut handshake: Option<&mut Handshake>,
    ) -> Self {
        let drawn = handshake.as_mut().map(|handshake| {
            let is_own = |(toxic, _): &mut Drawn| toxic.direction == direction;
            handshake.drawn.extract_if(.., is_own).collect()
        });
        let snapshot = proxy.current.load_full();
        let changed = snapshot.superseded.child_token();
        Self {
            proxy,
            direction,
            request: handshake
                .as_ref()
                .map(|handshake| handshake.request.head_only()),
            drawn: drawn.unwrap_or_default(),
            is_recorded: handshake.is_some_and(|handshake| handshake.is_recorded),
            delivered: 0,
            snapshot,
            changed,
            inlet: Stage::default(),
            links: Vec::new(),
            in_step: false,
        }
    }

    pub(super) fn changed(&self) -> CancellationToken {
        self.changed.clone()
    }

    pub(super) fn next_edge(&self) -> Option<Instant> {
        self.links.iter().filter_map(|link| link.edge).min()
    }

    /// A toxic that is new, changed, or at an edge of its schedule takes a new draw. The others are
    /// left as they are.
    pub(super) fn follow_changes(&mut self) -> Result<(), Cut> {
        let has_come = |edge: Option<Instant>| edge.is_some_and(|edge| edge <= Instant::now());
        if self.in_step && !self.changed.is_cancelled() && !has_come(self.next_edge()) {
            return Ok(());
        }
        self.snapshot = self.proxy.current.load_full();
        self.changed = self.snapshot.superseded.child_token();
        self.in_step = true;
        let snapshot = self.snapshot.clone();
        let mut wanted: Vec<_> = snapshot
            .active
            .iter()
            .filter(|toxic| self.applies(toxic))
            .collect();
        self.links
            .retain(|link| link.toxic.is_some() || !link.stage.is_empty());
        for index in 0..self.links.len() {
            let Some(earlier) = self.links[index].toxic.clone() else {
                continue;
            };
            let successor = wanted
                .iter()
                .position(|toxic| toxic.name == earlier.name)
                .map(|found| wanted.remove(found));
            if successor.is_some_and(|toxic| Arc::ptr_eq(toxic, &earlier))
                && !has_come(self.links[index].edge)
            {
                continue;
            }
            let was_drawn = self.links[index].context.is_some();
            if successor.is_some_and(|toxic| toxic.is_version_of(&earlier)) {
                self.redraw(index, successor);
            } else {
                self.redraw(index, None);
                wanted.extend(successor);
            }
            let closes =
                matches!(&*earlier.action, Action::Wire(toxic) if toxic.closes_when_removed());
            if closes && was_drawn && self.links[index].context.is_none() {
                return Err(Cut::Close);
            }
        }
        for toxic in wanted {
            self.links.push(Link::default());
            self.redraw(self.links.len() - 1, Some(toxic));
        }
        self.drawn.clear();
        Ok(())
    }

    pub(super) fn holds_bytes(&self) -> bool {
        self.links.iter().any(|link| !link.stage.is_empty())
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.proxy.resources.limits
    }

    pub(super) fn wants_input(&self) -> bool {
        self.inlet.wants_input()
    }

    pub(super) fn push(&mut self, chunk: Bytes) {
        self.meter().add(chunk.len() as u64, 0);
        self.inlet.push(chunk, Instant::now());
    }

    pub(super) fn push_end(&mut self) {
        self.inlet.push_end(Instant::now());
    }

    /// Moves bytes along as far as they may go now, and gives what comes out at the end.
    pub(super) fn pull(&mut self) -> Output {
        let output = pull_through(&mut self.inlet, &mut self.links, Instant::now());
        if let Output::Chunk(chunk) = &output {
            self.meter().add(0, chunk.len() as u64);
            if !is_close_frame(chunk) {
                self.delivered += chunk.len() as u64;
            }
        }
        for context in self.links.iter().filter_map(|link| link.context.as_ref()) {
            self.report_injections(context);
        }
        output
    }

    fn applies(&self, toxic: &Installed) -> bool {
        let selector = toxic.selector();
        let selected = match &self.request {
            Some(request) => !request.route.exempt && selector.test(request) == Some(true),
            None => selector.reaches_proxy(&self.proxy.name),
        };
        selected && toxic.direction == self.direction && matches!(*toxic.action, Action::Wire(_))
    }

    fn redraw(&mut self, index: usize, toxic: Option<&Arc<Installed>>) {
        // The old activation goes first, to give back its place under `max_active`.
        self.links[index].stage.deactivate();
        if let Some(context) = self.links[index].context.take() {
            self.report_end(&context);
        }
        let activation = toxic.and_then(|toxic| self.draw(toxic));
        let link = &mut self.links[index];
        link.toxic = toxic.cloned();
        link.edge = toxic.and_then(|toxic| toxic.next_edge());
        if let Some((toxic, activation)) = toxic.zip(activation)
            && let Action::Wire(action) = &*toxic.action
        {
            link.context = Some(activation.context.clone());
            link.stage.activate(&**action, activation);
            link.stage.begin(None);
        }
    }

    fn draw(&mut self, toxic: &Arc<Installed>) -> Option<Activation> {
        let mut drawn = self.drawn.iter();
        if let Some(found) = drawn.position(|(other, _)| Arc::ptr_eq(other, toxic)) {
            return self.drawn.swap_remove(found).1;
        }
        let context = match self.request.as_ref().filter(|_| self.is_recorded) {
            Some(request) => request.context.clone(),
            None => {
                let resources = self.proxy.resources.clone();
                Arc::new(RequestContext::new(resources, Classification::default()))
            }
        };
        toxic.draw(
            self.snapshot.settings.chaos,
            &self.proxy.name,
            None,
            &context,
        )
    }

    /// A connection may stay open for days, so an injection is counted at once.
    fn report_injections(&self, context: &RequestContext) {
        if self.is_recorded {
            return;
        }
        let applied = context.toxics.take_applied();
        if !applied.is_empty() {
            self.proxy
                .analysis
                .telemetry
                .meters
                .count_toxics(&self.proxy.name, &applied, &[]);
        }
    }

    /// A skip is certain only when its activation is over.
    fn report_end(&self, context: &RequestContext) {
        if self.is_recorded {
            return;
        }
        let report = context.toxics.take();
        self.proxy.analysis.telemetry.meters.count_toxics(
            &self.proxy.name,
            &report.applied,
            &report.skipped,
        );
    }

    fn meter(&self) -> &ByteMeter {
        &self.snapshot.meters.bytes[self.direction as usize]
    }
}

impl Drop for Chain<'_> {
    fn drop(&mut self) {
        for context in self.links.iter().filter_map(|link| link.context.as_ref()) {
            self.report_end(context);
        }
    }
}

fn pull_through(inlet: &mut Stage, links: &mut [Link], now: Instant) -> Output {
    loop {
        let mut moved = false;
        let mut wake = None::<Instant>;
        let mut before = &mut *inlet;
        for link in links.iter_mut() {
            while link.stage.wants_input() {
                match before.pull(now) {
                    Output::Chunk(chunk) => link.stage.push(chunk, now),
                    Output::End => link.stage.push_end(now),
                    // It waits behind the bytes that are still on their way.
                    Output::Cut(cut) => link.stage.push_cut(cut, now),
                    Output::Pending(due) => {
                        wake = wake.into_iter().chain(due).min();
                        break;
                    }
                }
                moved = true;
            }
            before = &mut link.stage;
        }
        let was_full = !before.wants_input();
        match before.pull(now) {
            Output::Pending(_) if moved || (was_full && before.wants_input()) => {}
            Output::Pending(due) => return Output::Pending(wake.into_iter().chain(due).min()),
            output => return output,
        }
    }
}

/// Whether a chunk is just a server's close frame: FIN with opcode 8, then the payload's length,
/// which is at most 125 (RFC 6455, section 5.5). A cut that lands on it comes after all the work.
fn is_close_frame(chunk: &[u8]) -> bool {
    matches!(chunk, [0x88, length @ ..=125, payload @ ..] if payload.len() == usize::from(*length))
}
