const TIME_TO_SAVE_MS = 60_000;

/** A plain link cannot carry the page key, so a download is fetched first. */
export async function download(request: Promise<{ data?: Blob }>, fileName: string) {
  const href = URL.createObjectURL((await request).data ?? new Blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIME_TO_SAVE_MS);
}
