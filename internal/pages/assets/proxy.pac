// The LAN is reached directly, since the proxy refuses private destinations.
// If the proxy is down, browsers go direct as well.
function FindProxyForURL(url, host) {
  var proxy = "PROXY $proxy; DIRECT";
  var name = "." + host.toLowerCase();
  if (dnsDomainIs(name, ".$home")) return proxy;
  // Browsers ask for ws: with a CONNECT to port 80, which the proxy refuses. DNS still judges the name.
  if (url.substring(0, 3) == "ws:") return "DIRECT";
  if (host.indexOf(":") >= 0) return /^\[?(::1\]?$|f[cd][0-9a-f]{2}:|fe80:)/i.test(host) ? "DIRECT" : proxy;
  if (/^[0-9.]+$/.test(host)) {
    return /^(10|127|169\.254|192\.168|172\.(1[6-9]|2[0-9]|3[01])|100\.(6[4-9]|[7-9][0-9]|1[01][0-9]|12[0-7]))\./.test(host) ? "DIRECT" : proxy;
  }
  if (isPlainHostName(host)) return "DIRECT";
  var local = [$zones];
  for (var i = 0; i < local.length; i++) {
    if (dnsDomainIs(name, local[i])) return "DIRECT";
  }
  return proxy;
}
