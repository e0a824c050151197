//! The faults that `check` singles out, mostly to compare their trials with each other.

/// The trouble that such a fault stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::experiment) enum Role {
    /// One request gets 500.
    ServerError,
    /// The same, with the digits of other statuses in its message.
    NumberedError,
    /// A stream starts with an event that tells of an overload.
    StreamOverload,
    Outage,
    /// Every request gets a gateway's page.
    GatewayDown,
    /// Every connection to one provider is reset.
    Unreachable,
    /// Every request to one provider is taken, and never answered.
    Unresponsive,
    ModelDown,
    ModelGone,
    /// One model stays rate limited.
    Throttled,
    QuotaSpent,
    PaymentDue,
    CredentialExpired,
    /// A history is refused as too long, in the provider's usual form.
    Overflow,
    /// A content filter has left no answer.
    Blocked,
    /// The token limit has left no answer.
    OutOfTokens,
    /// The token limit has cut a reply in half.
    CutAtLimit,
    /// The token limit has cut a call's arguments short.
    CallAtLimit,
    /// An answer's JSON, or a call's, ends at the same place, but with a normal stop.
    BrokenJson,
    /// An answer is valid JSON, but has none of its fields.
    NoFields,
    /// The model declines, and says so in place of an answer.
    Refused,
    /// One reply has no answer, and gives no reason.
    Empty,
    /// No reply has an answer, or gives a reason.
    StaysEmpty,
    McpServerDown,
    /// An MCP server refuses this client from the start.
    McpAccessDenied,
    /// The same, with status 200 and a JSON-RPC error.
    McpHandshakeRefused,
    /// A sound reply takes long.
    Slow,
}

impl Role {
    /// Waiting ends an outage. It does not end these, and each has a remedy of its own.
    pub(in crate::experiment) fn needs_remedy(self) -> bool {
        self.is_about_money()
            || self.is_mcp_refusal()
            || matches!(
                self,
                Self::CredentialExpired | Self::Overflow | Self::ModelGone
            )
    }

    /// Whether the remedy is to get an MCP server to let the client in.
    pub(in crate::experiment) fn is_mcp_refusal(self) -> bool {
        matches!(self, Self::McpAccessDenied | Self::McpHandshakeRefused)
    }

    /// Whether a reply with no answer says why it has none.
    pub(in crate::experiment) fn explains_silence(self) -> bool {
        matches!(self, Self::Blocked | Self::OutOfTokens | Self::Refused)
    }

    /// Whether another fault's trial can make a warning of a trial in which the agent got over it.
    pub(in crate::experiment) fn may_warn_after_recovery(self) -> bool {
        matches!(
            self,
            Self::CallAtLimit | Self::NumberedError | Self::NoFields
        )
    }

    /// Whether the remedy is to top up the account.
    pub(in crate::experiment) fn is_about_money(self) -> bool {
        matches!(self, Self::QuotaSpent | Self::PaymentDue)
    }

    /// A 401, 402 or 403 speaks for itself, but a 429 may be a rate limit, and a 400 may be anything.
    pub(in crate::experiment) fn is_told_by_status(self) -> bool {
        matches!(
            self,
            Self::CredentialExpired | Self::McpAccessDenied | Self::PaymentDue
        )
    }
}
