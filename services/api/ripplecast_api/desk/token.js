// Asks for the API token, and keeps it for this tab or, if the reader says so, for this device.

import { byId } from "./dom.js";

// Two services behind one host name have different tokens.
const NAME = `ripplecast-token ${location.pathname}`;
const dialog = byId("sign-in");
let asking = null;

export const token = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

/** Resolves once there is another token to try than `refused`. */
export async function replaceToken(refused) {
  if (token() !== refused) return;
  asking ??= new Promise((resolve) => {
    byId("refused").hidden = refused === null;
    dialog.onclose = () => {
      const typed = byId("token").value.trim();
      if (typed) {
        forget();
        (byId("remember").checked ? localStorage : sessionStorage).setItem(NAME, typed);
      }
      byId("forget").hidden = token() === null;
      byId("token").value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  await asking;
}

function forget() {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}

byId("forget").hidden = token() === null;
byId("forget").onclick = () => {
  forget();
  location.reload();
};
