"""What each format calls its fields. Case, spaces and punctuation do not count."""

Spellings = dict[str, tuple[str, ...]]

_ZEEK_ENDS: Spellings = {
    "start": ("ts", "@timestamp", "timestamp", "_time", "start", "time"),
    "src": ("id.orig_h", "orig_h", "source.ip", "src_ip", "src"),
    "dst": ("id.resp_h", "resp_h", "destination.ip", "dest_ip", "dst_ip", "dst", "dest"),
}

# Zeek's own names, then those of Elastic's and Splunk's shippers, then tocsin's.
ZEEK_CONN: Spellings = _ZEEK_ENDS | {
    "src_port": ("id.orig_p", "orig_p", "source.port", "src_port"),
    "dst_port": ("id.resp_p", "resp_p", "destination.port", "dest_port", "dst_port"),
    "proto": ("proto", "network.transport", "transport", "protocol"),
    "state": ("conn_state", "zeek.connection.state", "state"),
    "duration": ("duration",),
    "nanoseconds": ("event.duration",),
    "src_packets": ("orig_pkts", "source.packets", "packets_out", "src_packets"),
    "dst_packets": ("resp_pkts", "destination.packets", "packets_in", "dst_packets"),
    "src_bytes": ("orig_ip_bytes", "source.bytes", "bytes_out", "src_bytes", "orig_bytes"),
    "dst_bytes": ("resp_ip_bytes", "destination.bytes", "bytes_in", "dst_bytes", "resp_bytes"),
    "service": ("service", "network.protocol"),
    "uid": ("uid", "zeek.session_id"),
    "src_local": ("local_orig", "zeek.connection.local_orig"),
    "dst_local": ("local_resp", "zeek.connection.local_resp"),
}
# The dns, ssl, quic, http, x509 and files logs.
ZEEK_NAMES: Spellings = {
    "query": ("query", "dns.question.name", "zeek.dns.query"),
    "answers": ("answers", "dns.resolved_ip", "zeek.dns.answers"),
    "outcome": ("rcode_name", "dns.response_code", "zeek.dns.rcode_name"),
    "transaction": ("trans_id", "dns.id"),
    "server_name": ("server_name", "tls.client.server_name", "zeek.ssl.server.name"),
    "established": ("established", "tls.established"),
    "subject": ("subject", "tls.server.subject"),
    "issuer": ("issuer", "tls.server.issuer"),
    "chain": ("cert_chain_fps", "cert_chain_fuids"),
    "method": ("method", "http.request.method"),
    "web_host": ("host", "url.domain"),
    "uri": ("uri", "url.original"),
    "agent": ("user_agent", "user_agent.original"),
    "body": ("response_body_len", "http.response.body.bytes"),
    "content": ("resp_mime_types", "zeek.http.resp_mime_types"),
    # SIP's log has most of HTTP's fields.
    "call": ("call_id", "zeek.sip.call_id"),
    "certificate": ("fingerprint", "id"),
    "certified": ("certificate.subject", "certificate_subject"),
    "certifier": ("certificate.issuer", "certificate_issuer"),
    "receivers": ("rx_hosts",),
    "senders": ("tx_hosts",),
    "md5": ("md5", "file.hash.md5"),
    "sha1": ("sha1", "file.hash.sha1"),
    "sha256": ("sha256", "file.hash.sha256"),
    "log": ("_path", "event.dataset"),
}
ZEEK_DEFAULT_HEADER = (
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state local_orig "
    "local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes tunnel_parents"
)

ARGUS: Spellings = {
    "start": ("StartTime", "stime"),
    "src": ("SrcAddr", "saddr"),
    "dst": ("DstAddr", "daddr"),
    "src_port": ("Sport",),
    "dst_port": ("Dport",),
    "proto": ("Proto",),
    "state": ("State",),
    "duration": ("Dur",),
    "packets": ("TotPkts", "pkts"),
    "bytes": ("TotBytes", "bytes"),
    "src_packets": ("SrcPkts", "spkts"),
    "src_bytes": ("SrcBytes", "sbytes"),
    "dst_packets": ("DstPkts", "dpkts"),
    "dst_bytes": ("DstBytes", "dbytes"),
    "direction": ("Dir",),
}

# nfdump's CSV before and after version 1.7.5, and its JSON.
NFDUMP: Spellings = {
    "start": ("ts", "firstSeen", "first", "t_first"),
    "src": ("sa", "srcAddr", "src4_addr", "src6_addr"),
    "dst": ("da", "dstAddr", "dst4_addr", "dst6_addr"),
    "src_port": ("sp", "src_port", "icmp_type"),
    "dst_port": ("dp", "dst_port", "icmp_code"),
    "proto": ("pr", "proto"),
    "flags": ("flg", "tcp_flags", "flags"),
    "duration": ("td", "duration"),
    "end": ("te", "lastSeen", "last", "t_last"),
    "src_packets": ("ipkt", "in_packets", "packets"),
    "src_bytes": ("ibyt", "in_bytes", "bytes"),
    "dst_packets": ("opkt", "out_packets"),
    "dst_bytes": ("obyt", "out_bytes"),
}

# CICFlowMeter's versions 3 and 4.
CIC: Spellings = {
    "start": ("Timestamp",),
    "src": ("Src IP", "Source IP"),
    "dst": ("Dst IP", "Destination IP"),
    "src_port": ("Src Port", "Source Port"),
    "dst_port": ("Dst Port", "Destination Port"),
    "proto": ("Protocol",),
    "microseconds": ("Flow Duration",),
    "src_packets": ("Total Fwd Packet", "Total Fwd Packets", "Tot Fwd Pkts"),
    "dst_packets": ("Total Bwd packets", "Total Backward Packets", "Tot Bwd Pkts"),
    "src_payload": ("Total Length of Fwd Packet", "Total Length of Fwd Packets", "TotLen Fwd Pkts"),
    "dst_payload": ("Total Length of Bwd Packet", "Total Length of Bwd Packets", "TotLen Bwd Pkts"),
    "src_headers": ("Fwd Header Length", "Fwd Header Len"),
    "dst_headers": ("Bwd Header Length", "Bwd Header Len"),
    "fins": ("FIN Flag Count", "FIN Flag Cnt"),
    "resets": ("RST Flag Count", "RST Flag Cnt"),
}

VPC: Spellings = {
    "start": ("start",),
    "end": ("end",),
    "src": ("srcaddr",),
    "dst": ("dstaddr",),
    "src_port": ("srcport",),
    "dst_port": ("dstport",),
    "proto": ("protocol",),
    "src_packets": ("packets",),
    "src_bytes": ("bytes",),
    "flags": ("tcp-flags",),
    "action": ("action",),
    "status": ("log-status",),
}
VPC_DEFAULT_HEADER = (
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status"
)
