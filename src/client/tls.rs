//! TLS configuration for HTTPS and for `rediss://`.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::{ClientConfig, ConfigBuilder, Error, RootCertStore, WantsVerifier};
use rustls_platform_verifier::Verifier;

/// Uses the program's default provider, or aws-lc if there is none. A library must not install a
/// default, because the program could then no longer install its own.
fn new_builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Error> {
    let provider = CryptoProvider::get_default().cloned();
    let provider = provider.unwrap_or_else(|| aws_lc_rs::default_provider().into());
    ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()
}

/// Trusts the system's root certificates and `extra_roots`, which are in DER.
pub fn build_config(extra_roots: &[Vec<u8>]) -> Result<ClientConfig, Error> {
    let builder = new_builder()?;
    let extra_roots = extra_roots.iter().cloned().map(Into::into);
    let verifier = Verifier::new_with_extra_roots(extra_roots, builder.crypto_provider().clone())?;
    // rustls calls every verifier but its own dangerous; this one is the operating system's.
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(builder.with_no_client_auth())
}

/// Trusts no certificate. For a plain HTTP client, which need not load the system's.
pub fn build_config_without_roots() -> Result<ClientConfig, Error> {
    Ok(new_builder()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}
