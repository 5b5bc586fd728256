//! A real MinIO on loopback, and ways to look into it and to get in its way. `MINIO` names its executable.
//!
//! Clients read their settings from the environment, so a test starts a server and then runs its body in a child
//! process whose only settings point at that server.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::{Child, Command},
    thread,
};

use crate::support::*;

pub const KEY: &str = "key-for-tests";
const SECRET: &str = "secret-for-tests";

pub struct Minio {
    pub process: Child,
    pub address: String,
    pub folder: Folder,
}

impl Minio {
    pub fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let folder = Folder::new();
        let server = Self { process: Self::spawn(&address, &folder), address, folder };
        curl(&server.address, "PUT", "test");
        server
    }

    /// Returns once the server says that it is ready.
    pub fn spawn(address: &str, folder: &Folder) -> Child {
        let mut minio = Command::new(std::env::var("MINIO").unwrap_or_else(|_| "minio".to_owned()));
        minio.args(["server", "--address", address]).arg(folder.path("data")).env("HOME", folder.root());
        minio.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)]);
        minio.envs(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"].map(|name| (name, "off")));
        let (reader, writer) = std::io::pipe().unwrap();
        let process = minio.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        drop(minio);
        let mut log = BufReader::new(reader).lines().map_while(Result::ok);
        assert!(log.any(|line| line.starts_with("API:")), "MinIO did not start");
        thread::spawn(move || log.count());
        process
    }

    pub fn stop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn client(&self, role: &str) -> Command {
        let mut command = client_of(&self.address, role);
        command.env("IO_TEST_FOLDER", self.folder.root()).env("FIRESTEEL_LOCAL_DIRS", self.folder.path("scratch"));
        command
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A child whose every provider has keys, and an endpoint at `address`.
pub fn client_of(address: &str, role: &str) -> Command {
    let (mut command, endpoint) = (child(role), format!("http://{address}"));
    for (name, _) in std::env::vars() {
        if ["AWS_", "AZURE_", "GOOGLE_", "SERVICE_ACCOUNT"].iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    let google = format!(
        r#"{{"gcs_base_url": "{endpoint}", "disable_oauth": true,
            "client_email": "", "private_key": "", "private_key_id": ""}}"#
    );
    command.envs([("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", SECRET), ("AWS_REGION", "us-east-1")]);
    command.envs([("AZURE_STORAGE_ACCOUNT_NAME", "account"), ("AZURE_STORAGE_ACCOUNT_KEY", "a2V5LWZvci10ZXN0cw==")]);
    command.envs(["AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT", "AZURE_STORAGE_ENDPOINT"].map(|name| (name, &endpoint)));
    command.envs(["AWS_ALLOW_HTTP", "AZURE_ALLOW_HTTP", "GOOGLE_ALLOW_HTTP"].map(|name| (name, "true")));
    command.env("GOOGLE_SERVICE_ACCOUNT_KEY", google).envs([("NO_PROXY", "*"), ("no_proxy", "*")]);
    command
}

#[track_caller]
pub fn assert_passes(command: &mut Command) {
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
}

/// Runs `body` in a child, with a server of its own.
pub fn with_minio(body: impl FnOnce()) {
    match child_role() {
        Some(_) => body(),
        None => assert_passes(&mut Minio::start().client("client")),
    }
}

/// In a child, the address that its clients use.
pub fn endpoint() -> String {
    std::env::var("AWS_ENDPOINT_URL").unwrap().trim_start_matches("http://").to_owned()
}

/// A request by another client than the one being tested.
pub fn curl(address: &str, method: &str, path: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args(["-fsS", "--retry", "10", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-X", method]);
    curl.args(["--user", &format!("{KEY}:{SECRET}"), "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]);
    let output = curl.arg(format!("http://{address}/{path}")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The text of each `tag` in the answer to a query about the bucket.
pub fn query(query: &str, tag: &str) -> Vec<String> {
    let xml = curl(&endpoint(), "GET", &format!("test?{query}"));
    xml.split(&format!("<{tag}>")).skip(1).map(|rest| rest.split('<').next().unwrap().to_owned()).collect()
}

pub fn objects() -> Vec<String> {
    query("list-type=2", "Key")
}

/// Asserts that the bucket holds one finished output, with this many files, and no upload that was left incomplete.
#[track_caller]
pub fn assert_tidy(files: usize) {
    let objects = objects();
    assert!(objects.len() == files + 1 && objects[0] == "out/_SUCCESS", "{objects:?}");
    assert_eq!(query("uploads=", "Key"), [""; 0]);
}

/// Passes requests on to a server, if `before`, which sees the start of each, agrees.
pub fn proxy(server: String, before: impl Fn(&str) -> bool + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(mut server) = std::net::TcpStream::connect(&server) else { continue };
            let (mut answers, mut back, before) =
                (server.try_clone().unwrap(), client.try_clone().unwrap(), before.clone());
            thread::spawn(move || {
                let _ = std::io::copy(&mut answers, &mut back);
                back.shutdown(std::net::Shutdown::Both)
            });
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let count @ 1.. = client.read(&mut buffer)?
                    && before(&String::from_utf8_lossy(&buffer[..count.min(200)]))
                {
                    server.write_all(&buffer[..count])?;
                }
                server.shutdown(std::net::Shutdown::Write)
            });
        }
    });
    address
}
