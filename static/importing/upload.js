// The server would refuse a file that is too large only after all of it has arrived.
const input = document.querySelector("[data-max-bytes]");
input.addEventListener("change", () => {
  const tooLarge = input.files[0]?.size > Number(input.dataset.maxBytes);
  input.setCustomValidity(tooLarge ? "This file is over the limit. Split it and import each part." : "");
  input.reportValidity();
});
