// pi reads providers only from the user's own files and from extensions. `toolwire connect pi` loads this one.
export default function (pi) {
  pi.registerProvider("toolwire", JSON.parse(process.env.TOOLWIRE_PI_PROVIDER));
}
