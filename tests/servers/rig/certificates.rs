//! A private certificate authority, made with the `openssl` program.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// Holds `ca.pem`, and `server` and `client`, each as `.pem` and `.key`.
pub struct Authority {
    dir: TempDir,
}

impl Authority {
    /// The server's certificate is for 127.0.0.1 alone.
    pub fn new() -> Authority {
        Authority::for_server("IP:127.0.0.1")
    }

    pub fn for_server(alternative_name: &str) -> Authority {
        let authority = Authority { dir: TempDir::with_prefix("reverk-ca-").unwrap() };
        // A configuration of our own, because the system's adds extensions that differ by system.
        let configuration = format!(
            "[req]\ndistinguished_name = name\n[name]\n\
             [ca]\nbasicConstraints = critical, CA:true\n\
             [server]\nsubjectAltName = {alternative_name}\n\
             [client]\nextendedKeyUsage = clientAuth\n"
        );
        fs::write(authority.file("openssl.cnf"), configuration).unwrap();
        authority.issue("ca", "");
        authority.issue("server", "-CA ca.pem -CAkey ca.key");
        authority.issue("client", "-CA ca.pem -CAkey ca.key");
        authority
    }

    pub fn file(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    /// What a server or a Sentinel needs to speak TLS on this port, and to demand a certificate.
    pub fn server_settings(&self, port: u16) -> [(&'static str, String); 6] {
        [
            ("tls-port", port.to_string()),
            ("tls-cert-file", self.file("server.pem")),
            ("tls-key-file", self.file("server.key")),
            ("tls-ca-cert-file", self.file("ca.pem")),
            ("tls-replication", "yes".into()),
            ("tls-cluster", "yes".into()),
        ]
    }

    /// Makes the configuration trust this authority, and show its client certificate.
    pub fn admit(&self, config: reverk::Config) -> reverk::Config {
        config
            .tls_ca_file(self.file("ca.pem"))
            .tls_identity(self.file("client.pem"), self.file("client.key"))
    }

    fn issue(&self, name: &str, signer: &str) {
        let arguments = format!(
            "req -x509 -config openssl.cnf -extensions {name} -subj /CN={name} -days 2 -nodes \
             -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout {name}.key -out {name}.pem {signer}"
        );
        let output = Command::new("openssl")
            .args(arguments.split_whitespace())
            .current_dir(&self.dir)
            .output()
            .expect("these tests need the openssl program, version 3 or later");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
