//! What intercepting HTTPS takes: a CA, and the files and variables by which clients trust it.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rustls::pki_types::CertificateDer;
use tempfile::TempDir;

use crate::net::{Authority, AuthorityError, tls};

/// These name a file that replaces a client's roots, so they get the system's roots with ours.
const BUNDLE_VARIABLES: [&str; 5] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
/// These name a file that adds to a client's roots. Some runtimes mishandle a long one.
const EXTRA_VARIABLES: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];
/// Go reads the upper case first, and curl reads `http_proxy` only in lower case.
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

pub(crate) struct Interception {
    pub(super) authority: Authority,
    pub(super) files: TrustFiles,
    /// An experiment's files go when it ends.
    _folder: Option<TempDir>,
}

/// The folder that holds the CA's certificate, and all else that clients are pointed at.
#[derive(Clone)]
pub(crate) struct TrustFiles(PathBuf);

impl Interception {
    /// Makes a CA whose key is never written. `also_trusted` is a CA that clients need besides.
    pub(crate) fn temporary(also_trusted: &Path) -> Result<Self, AuthorityError> {
        let folder = TempDir::with_prefix("toxiagent-")
            .map_err(|error| AuthorityError::Writing(std::env::temp_dir(), error))?;
        let files = TrustFiles::in_folder(folder.path());
        let authority = Authority::new(&files.ca())?;
        files.write(also_trusted)?;
        Ok(Self {
            authority,
            files,
            _folder: Some(folder),
        })
    }

    /// Opens the CA in the folder, and makes one if there is none.
    pub(super) fn stored(files: TrustFiles, also_trusted: &Path) -> Result<Self, AuthorityError> {
        let authority = Authority::stored(&files.ca(), &files.0.join("forward-ca-key.pem"))?;
        files.write(also_trusted)?;
        Ok(Self {
            authority,
            files,
            _folder: None,
        })
    }
}

impl TrustFiles {
    pub(super) fn in_folder(folder: &Path) -> Self {
        Self(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()))
    }

    /// The variables that send a client through the forward proxy at `url`. `NODE_OPTIONS` and
    /// `PYTHONPATH` are to go before any value that they already have.
    pub(crate) fn variables(&self, url: &str) -> Vec<(String, String)> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        // Node reads `NODE_OPTIONS` with the quotes and escapes that JSON has.
        let preload = serde_json::json!(text(self.preload()));
        let groups: [(&[&str], String); 6] = [
            (&PROXY_VARIABLES, url.to_owned()),
            (&BUNDLE_VARIABLES, text(self.bundle())),
            (&EXTRA_VARIABLES, text(self.extra())),
            (&["NODE_USE_ENV_PROXY"], "1".to_owned()),
            (&["NODE_OPTIONS"], format!("--require {preload}")),
            (&["PYTHONPATH"], text(self.shims())),
        ];
        let mut variables = Vec::new();
        for (names, value) in groups {
            variables.extend(names.iter().map(|name| ((*name).to_owned(), value.clone())));
        }
        variables
    }

    fn ca(&self) -> PathBuf {
        self.0.join("forward-ca.pem")
    }

    fn bundle(&self) -> PathBuf {
        self.0.join("forward-bundle.pem")
    }

    fn extra(&self) -> PathBuf {
        self.0.join("forward-extra.pem")
    }

    fn shims(&self) -> PathBuf {
        self.0.join("shims")
    }

    fn preload(&self) -> PathBuf {
        self.shims().join("preload.cjs")
    }

    fn write(&self, also_trusted: &Path) -> Result<(), AuthorityError> {
        let own = [self.ca(), also_trusted.to_owned()];
        let extra = certificates_in(own.into_iter().chain(inherited(&EXTRA_VARIABLES)));
        let bundle = with_usual_roots(extra.clone());
        let python = self.shims().join("sitecustomize.py");
        for (path, content) in [
            (self.extra(), &*encode(extra)),
            (self.bundle(), &*encode(bundle)),
            (self.preload(), include_str!("preload.cjs")),
            (python, include_str!("sitecustomize.py")),
        ] {
            write_if_changed(&path, content)
                .map_err(|error| AuthorityError::Writing(path, error))?;
        }
        Ok(())
    }
}

type Certificates = IndexSet<CertificateDer<'static>>;

/// Writes a file with a CA and the roots that clients have without it.
pub(super) fn write_bundle(path: &Path, ca: &Path) -> std::io::Result<()> {
    let bundle = with_usual_roots(certificates_in([ca.to_owned()]));
    write_if_changed(path, &encode(bundle))
}

/// The files that the user's own variables name, such as a company's CA.
fn inherited(variables: &'static [&str]) -> impl Iterator<Item = PathBuf> {
    variables
        .iter()
        .filter_map(std::env::var_os)
        .map(Into::into)
}

fn certificates_in(files: impl IntoIterator<Item = PathBuf>) -> Certificates {
    let read = |file: PathBuf| tls::certificates(&file).unwrap_or_default();
    files.into_iter().flat_map(read).collect()
}

fn with_usual_roots(mut bundle: Certificates) -> Certificates {
    bundle.extend(certificates_in(inherited(&BUNDLE_VARIABLES)));
    bundle.extend(rustls_native_certs::load_native_certs().certs);
    bundle
}

fn encode(certificates: Certificates) -> String {
    let blocks = certificates.iter();
    let blocks = blocks.map(|der| pem::Pem::new("CERTIFICATE", der.to_vec()));
    pem::encode_many(&blocks.collect::<Vec<_>>())
}

/// A client may be reading the file, and the folder may be mounted read-only.
fn write_if_changed(path: &Path, content: &str) -> std::io::Result<()> {
    if std::fs::read(path).is_ok_and(|present| present == content.as_bytes()) {
        return Ok(());
    }
    path.parent().map(std::fs::create_dir_all).transpose()?;
    std::fs::write(path, content)
}
