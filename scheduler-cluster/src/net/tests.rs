use std::{
    assert_matches,
    io::{self, ErrorKind},
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use firesteel_shuffle::codec;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_bytes::ByteBuf;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{
    frame::{Assembly, HEARTBEAT, LARGEST_BODY},
    tls::Credentials,
    *,
};
use crate::secret;

const LONG: Duration = Duration::from_secs(60);

/// An echo server, and the number of connections that have got as far as its handler.
async fn echo(transport: &Transport) -> (SocketAddr, Arc<AtomicUsize>) {
    let listener = Listener::bind("127.0.0.1:0", transport.clone()).await.unwrap();
    let (address, admitted) = (listener.address(), Arc::new(AtomicUsize::new(0)));
    let count = admitted.clone();
    tokio::spawn(listener.serve(move |connection| {
        count.fetch_add(1, Ordering::SeqCst);
        let (sender, mut receiver) = connection.split::<ByteBuf>();
        async move { Err(receiver.for_each(|message| sender.send(&message)).await) }
    }));
    (address, admitted)
}

#[tokio::test]
async fn messages_of_every_size_arrive_whole_and_in_order() {
    let transport = Transport::new(&secret::generate(), LONG);
    let (sender, mut receiver) = transport.connect(echo(&transport).await.0).await.unwrap().split();
    let sizes = [0, 1, 70_000, 5, (1 << 20) - 8, (1 << 20) - 7, 3, 9 << 20, 2];
    let messages = sizes.map(|size| ByteBuf::from(vec![size as u8; size]));
    messages.iter().for_each(|message| sender.send(message));
    for message in messages {
        assert!(receiver.receive::<ByteBuf>().await.unwrap() == message);
    }
}

#[tokio::test]
async fn a_wrong_secret_or_version_is_named_and_never_admitted() {
    let transport = Transport::new(&secret::generate(), LONG);
    let (address, admitted) = echo(&transport).await;
    let stranger = Transport::new(&secret::generate(), LONG);
    let elder = Transport { version: "0.0.1", ..transport.clone() };
    let error = stranger.connect(address).await.err().unwrap();
    assert!(is_refusal(&error) && error.to_string().contains("different secret"), "{error}");
    let error = transport.connect(echo(&elder).await.0).await.err().unwrap();
    assert!(is_refusal(&error) && error.to_string().contains("runs Firesteel 0.0.1"), "{error}");
    assert_eq!(admitted.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_client_that_trusts_the_server_must_still_prove_itself() {
    let transport = Transport::new(&secret::generate(), LONG);
    let (address, admitted) = echo(&transport).await;
    let mut client = (*transport.credentials.client).clone();
    client.client_auth_cert_resolver = Credentials::new(&secret::generate()).client.client_auth_cert_resolver.clone();
    let mut impostor = transport.clone();
    impostor.credentials.client = Arc::new(client);
    assert!(impostor.connect(address).await.is_err());
    assert_eq!(admitted.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn plain_text_is_turned_away() {
    let (address, admitted) = echo(&Transport::new(&secret::generate(), LONG)).await;
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    let _ = socket.read_to_end(&mut Vec::new()).await;
    assert_eq!(admitted.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_handshake_that_never_ends_is_cut_off() {
    let brisk = Transport { handshake_timeout: Duration::from_millis(50), ..Transport::new(&secret::generate(), LONG) };
    let (address, _) = echo(&brisk).await;
    assert_eq!(TcpStream::connect(address).await.unwrap().read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn an_oversized_frame_or_message_closes_the_connection() {
    let transport = Transport::for_offers(&secret::generate(), LONG);
    let (address, _) = echo(&transport).await;
    let mut frames = Vec::new();
    frame::write(&ByteBuf::from(vec![0; 17 << 20]), &mut frames);
    for bytes in [&i32::MAX.to_le_bytes()[..], &frames] {
        let mut connection = transport.connect(address).await.unwrap();
        let _ = connection.write_raw(bytes).await;
        let _ = connection.flush().await;
        let kind = connection.receive::<ByteBuf>().await.unwrap_err().kind();
        assert_matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset);
    }
}

#[tokio::test]
async fn a_peer_without_heartbeats_is_dropped() {
    let secret = secret::generate();
    let (address, _) = echo(&Transport::new(&secret, Duration::from_millis(50))).await;
    let mut mute = Transport::new(&secret, LONG).connect(address).await.unwrap();
    assert_eq!(mute.receive::<ByteBuf>().await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
}

#[tokio::test]
async fn a_long_message_waits_while_another_overdraws_the_intake_but_a_short_one_does_not() {
    let (transport, intake) = (Transport::new(&secret::generate(), LONG), Arc::new(Intake::new(2 << 20)));
    let listener = Listener::bind("127.0.0.1:0", transport.clone()).await.unwrap();
    let (address, shared) = (listener.address(), intake.clone());
    tokio::spawn(listener.serve(move |connection| {
        let ((sender, mut receiver), intake) = (connection.split(), shared.clone());
        async move {
            loop {
                sender.send(&receiver.receive_through::<ByteBuf>(&intake).await?.len());
            }
        }
    }));
    let measure = async |len: usize| {
        let (sender, mut receiver) = transport.connect(address).await.unwrap().split();
        sender.send(&ByteBuf::from(vec![0; len]));
        receiver.receive::<usize>().await.unwrap()
    };

    let (mut unfinished, mut frames) = (transport.connect(address).await.unwrap(), Vec::new());
    frame::write(&ByteBuf::from(vec![0; 5 << 20]), &mut frames);
    unfinished.write_raw(&frames[..frames.len() - 1]).await.unwrap();
    unfinished.flush().await.unwrap();
    while intake.overdraft.available_permits() > 0 {
        tokio::task::yield_now().await;
    }
    let mut long = std::pin::pin!(measure(3 << 20));
    assert!(tokio::time::timeout(Duration::from_millis(500), &mut long).await.is_err());
    assert_eq!(measure(1000).await, 1000);
    drop(unfinished);
    assert_eq!(long.await, 3 << 20);
}

type Message = (String, Vec<Option<u64>>, ByteBuf);

/// Reads one message, and checks that memory never runs more than a frame ahead of the input.
fn read_frames(input: &[u8], limit: usize) -> io::Result<Message> {
    let (mut message, mut rest) = (Assembly::new(limit), input);
    while !message.is_whole() {
        let mut header = [0; 4];
        io::Read::read_exact(&mut rest, &mut header)?;
        let body = message.body(header)?;
        assert!(body.len() <= LARGEST_BODY);
        io::Read::read_exact(&mut rest, body)?;
    }
    message.decode()
}

#[test]
fn damaged_frames_give_an_error_or_a_message_no_larger_than_themselves() {
    let mut refusals = 0;
    for seed in 0..2_000 {
        let random = &mut SmallRng::seed_from_u64(seed);
        let len = if seed % 200 == 0 { LARGEST_BODY + random.random_range(0..9) } else { random.random_range(0..40) };
        let numbers = (0..random.random_range(0..5)).map(|_| random.random::<bool>().then(|| random.random()));
        let message: Message = ("é".repeat(len % 7), numbers.collect(), vec![seed as u8; len].into());
        let mut frames = HEARTBEAT.repeat(random.random_range(0..3));
        frame::write(&message, &mut frames);
        assert!(read_frames(&frames, usize::MAX).unwrap() == message, "seed {seed}");
        assert!(read_frames(&frames, len).is_err(), "seed {seed}");
        assert!(read_frames(&frames[..random.random_range(0..frames.len())], usize::MAX).is_err(), "seed {seed}");

        for _ in 0..random.random_range(1..4) {
            // Headers and lengths are at the front.
            let at = random.random_range(0..frames.len().min(64));
            match random.random_range(0..3) {
                0 => frames[at] ^= 1 << random.random_range(0..8),
                1 => frames.insert(at, random.random()),
                _ => _ = frames.remove(at),
            }
        }
        match read_frames(&frames, usize::MAX) {
            Ok(other) => assert!(codec::encode(&other).unwrap().len() < frames.len(), "seed {seed}"),
            Err(_) => refusals += 1,
        }
    }
    assert!(refusals > 1_000, "only {refusals} were refused");
}
