//! A server on loopback for a folder: its files as they are, and its Git repositories.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Server {
    /// With its port.
    pub host: String,
    connections: Arc<AtomicUsize>,
}

impl Server {
    pub fn start(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let connections = Arc::new(AtomicUsize::new(0));
        let counter = connections.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                answer(stream, &folder);
            }
        });
        Self { host, connections }
    }

    /// Since this was last asked.
    pub fn connections(&self) -> usize {
        self.connections.swap(0, Ordering::SeqCst)
    }
}

fn answer(mut stream: TcpStream, folder: &Path) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut sent = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut sent).ok()?;
    let path = head.first()?.split([' ', '?']).nth(1)?.trim_start_matches('/');

    let (kind, body) = if let Some(repository) = path.strip_suffix("/info/refs") {
        let refs = upload_pack(&folder.join(repository), &["--advertise-refs"], &sent);
        let body = refs.map(|refs| [&b"001e# service=git-upload-pack\n0000"[..], &refs].concat());
        ("application/x-git-upload-pack-advertisement", body)
    } else if let Some(repository) = path.strip_suffix("/git-upload-pack") {
        ("application/x-git-upload-pack-result", upload_pack(&folder.join(repository), &[], &sent))
    } else if path.contains("/manifests/") {
        ("application/vnd.oci.image.manifest.v1+json", std::fs::read(folder.join(path)).ok())
    } else {
        ("application/octet-stream", std::fs::read(folder.join(path)).ok())
    };
    let status = if body.is_some() { "200 OK" } else { "404 Not Found" };
    let body = body.unwrap_or_default();
    let fields =
        format!("Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream, "HTTP/1.1 {status}\r\n{fields}\r\n\r\n").ok()?;
    stream.write_all(if head[0].starts_with("HEAD") { &[] } else { &body }).ok()
}

fn upload_pack(repository: &Path, flags: &[&str], sent: &[u8]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["upload-pack", "--stateless-rpc"]).args(flags).arg(repository);
    let mut git =
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    git.stdin.take()?.write_all(sent).ok()?;
    git.wait_with_output().ok().map(|output| output.stdout).filter(|printed| !printed.is_empty())
}
