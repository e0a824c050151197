//! The `toxiagent` binary.

fn main() -> std::process::ExitCode {
    toxiagent::main()
}
