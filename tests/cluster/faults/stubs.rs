//! What stands between people and their clusters: proxies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use base64::prelude::*;
use parking_lot::Mutex;

/// Serves on loopback until the tests end.
pub fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(stream));
        }
    });
    address
}

pub fn head(reader: impl BufRead) -> Vec<String> {
    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

/// Speaks HTTP's CONNECT and SOCKS5, and leads to one loopback port whatever it is asked for.
pub struct Proxy {
    pub address: SocketAddr,
    logins: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn to(port: u16) -> Self {
        let logins = Arc::<Mutex<Vec<String>>>::default();
        let log = logins.clone();
        let address = listen(move |mut client| {
            let mut first = [0];
            client.peek(&mut first)?;
            let login = if first == [5] { socks(&mut client)? } else { tunnel(&mut client)? };
            log.lock().push(login);
            let mut server = TcpStream::connect(("127.0.0.1", port))?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            std::thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            io::copy(&mut server, &mut client).map(drop)
        });
        Self { address, logins }
    }

    /// The distinct `USER:PASSWORD`s of the connections since the last call.
    pub fn take_logins(&self) -> Vec<String> {
        let mut logins = std::mem::take(&mut *self.logins.lock());
        logins.dedup();
        logins
    }
}

fn tunnel(client: &mut TcpStream) -> io::Result<String> {
    let head = head(BufReader::new(&*client));
    let login =
        head.iter().find_map(|line| BASE64_STANDARD.decode(line.split_once("Basic ")?.1).ok());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(String::from_utf8(login.unwrap_or_default()).unwrap())
}

fn socks(client: &mut TcpStream) -> io::Result<String> {
    let counted = |client: &mut TcpStream| {
        let (mut length, mut bytes) = ([0], Vec::new());
        client.read_exact(&mut length)?;
        client.take(length[0].into()).read_to_end(&mut bytes).map(|_| bytes)
    };
    client.read_exact(&mut [0])?;
    counted(client)?;
    client.write_all(&[5, 0])?;
    // The request, with an IPv4 address.
    client.read_exact(&mut [0; 10])?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::new())
}
