// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

// Tells the hub the browser's time zone, which decides where a day begins.

/** A zone can have several names. @param {string} [timeZone] */
function canonical(timeZone) {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return timeZone;
  }
}

// The offset is for a hub that has no table of zones.
const cookie = `housekey-zone=${-new Date().getTimezoneOffset()}:${canonical()}`;
const isStored = () => document.cookie.split("; ").includes(cookie);

if (!isStored()) {
  // biome-ignore lint/suspicious/noDocumentCookie: `cookieStore` is absent over plain HTTP.
  document.cookie = `${cookie}; Path=/; Max-Age=31536000; SameSite=Lax`;
  const shownIn = document.getElementById("zone")?.textContent ?? "";
  if (isStored() && canonical(shownIn) !== canonical()) location.reload();
}
