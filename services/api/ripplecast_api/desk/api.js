// Calls the API. Paths are relative, so that the page works behind a prefix.

import { replaceToken, token } from "./token.js";

const PATIENCE_MS = 15000;

/** `status` is 0 if the service did not answer. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get passing() {
    return this.status === 0 || this.status >= 500;
  }
}

export const cascadePath = (id, part) => `cascades/${encodeURIComponent(id)}/${part}`;

/** Leaves out parameters that are empty. */
export function withQuery(path, params) {
  const query = String(
    new URLSearchParams(Object.entries(params).filter(([, value]) => (value ?? "") !== "")),
  );
  return query ? `${path}?${query}` : path;
}

export const get = async (path, params = {}, signal) =>
  (await request(withQuery(path, params), { signal })).json();

export async function request(url, { json, headers = {}, ...options } = {}) {
  if (json) {
    options.body = JSON.stringify(json);
    headers["Content-Type"] = "application/json";
  }
  for (;;) {
    const offered = token();
    // A header is bytes, and the service compares the token's UTF-8.
    if (offered)
      headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(offered))}`;
    const response = await answerTo(url, { ...options, headers, cache: "no-store" });
    if (response.ok) return response;
    const fault = await response.json().catch(() => ({}));
    if (response.status !== 401) {
      throw new ApiError(response.status, fault.detail ?? `the service answered ${response.status}`);
    }
    await replaceToken(offered);
  }
}

async function answerTo(url, { signal, ...options }) {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  try {
    return await fetch(url, {
      ...options,
      signal: AbortSignal.any([patience.signal, signal].filter(Boolean)),
    });
  } catch {
    throw new ApiError(0, "the service did not answer");
  } finally {
    clearTimeout(timer);
  }
}
