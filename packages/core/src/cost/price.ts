import type { Usage } from "../conversation/message.ts";
import { type Model, ratesOf } from "../providers/model.ts";
import type { Priced } from "../store/requests.ts";

export function priced({ input, cacheRead, cacheWrite, output }: Usage, model: Model): Priced {
  const rates = ratesOf(model);
  return {
    cost: input + cacheRead * rates.read + cacheWrite * rates.write + output * rates.output,
    price: (model.prices?.input ?? 0) / 1e6,
  };
}
