"""A real MIT Kerberos KDC on loopback, with a realm of its own."""

from contextlib import contextmanager

from tests.support import loopback

REALM = "BRIDGE.TEST"

_CONFIGURATION = """
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[realms]
{realm} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


@contextmanager
def running(folder, user):
    """Yields the variables under which `user` has a ticket and HTTP/localhost has its key."""
    (port,) = loopback.free_ports(1)
    configuration, keytab = folder / "krb5.conf", folder / "keytab"
    configuration.write_text(_CONFIGURATION.format(realm=REALM, port=port, folder=folder))
    variables = {
        "KRB5_CONFIG": str(configuration),
        "KRB5_KDC_PROFILE": str(configuration),
        "KRB5_KTNAME": str(keytab),
        "KRB5CCNAME": f"FILE:{folder}/tickets",
        "KRB5RCACHEDIR": str(folder),
    }
    with_variables = ["env", *(f"{name}={value}" for name, value in variables.items())]

    def run(*command):
        loopback.prepare([*with_variables, *command])

    run("/usr/sbin/kdb5_util", "create", "-s", "-P", "only-for-this-test")
    for principal in (user, "HTTP/localhost"):
        run("/usr/sbin/kadmin.local", "addprinc", "-randkey", principal)
        run("/usr/sbin/kadmin.local", "ktadd", "-k", keytab, principal)
    with loopback.serving([*with_variables, "/usr/sbin/krb5kdc", "-n"], folder, port):
        run("kinit", "-kt", keytab, user)
        yield variables
