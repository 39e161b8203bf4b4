// @ts-check
// Calls to /api/v1.

/** The session's second half. Unlike a cookie, it is kept from the host's other ports. */
const csrfKey = "csrf";

export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasSession = () => localStorage.getItem(csrfKey) !== null;

/** @param {string} method @param {string} path @param {unknown} [body] */
export async function call(method, path, body) {
  const response = await fetch(`/api/v1/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": localStorage.getItem(csrfKey) ?? "" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(0, "The gateway does not answer");
  });
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({ error: response.statusText }));
    throw new ApiError(response.status, refusal.error);
  }
  return response;
}

/**
 * @template {keyof Answers} Path
 * @param {Path} path @param {Record<string, string>} [query]
 * @returns {Promise<Answers[Path]>}
 */
export async function get(path, query = {}) {
  return (await call("GET", `${path}?${new URLSearchParams(query)}`)).json();
}

/** @param {string} secret */
export async function logIn(secret) {
  const session = await (await call("POST", "session", { secret })).json();
  localStorage.setItem(csrfKey, session.csrf);
}

export async function logOut() {
  await call("DELETE", "session");
  localStorage.removeItem(csrfKey);
}

/** @param {string} path @param {string} name */
export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call("GET", path)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
