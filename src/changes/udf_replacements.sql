declare function own_floor(x double precision) returns double precision as
  declare shift double precision = 4503599627370496e0;
  declare nearest double precision;
begin
  if (x = 0 or x >= shift or x <= -shift) then return x;
  -- A sum of this size has no room for a fraction.
  if (x < 0) then shift = -shift;
  nearest = x + shift;
  nearest = nearest - shift;
  return iif(nearest > x, nearest - 1, nearest);
end

declare function own_bin_and(x integer, y integer) returns integer as
  declare bits integer = 0;
  declare weight integer = 1073741824;
begin
  if (x < 0 and y < 0) then bits = -2147483647 - 1;
  if (x < 0) then x = x + 2147483647 + 1;
  if (y < 0) then y = y + 2147483647 + 1;
  while (x > 0 and y > 0) do
  begin
    if (x >= weight and y >= weight) then bits = bits + weight;
    if (x >= weight) then x = x - weight;
    if (y >= weight) then y = y - weight;
    weight = weight / 2;
  end
  return bits;
end

declare function own_sqrt(x double precision) returns double precision as
  declare factor double precision = 1;
  declare root double precision = 1.5;
  declare high double precision;
  declare low double precision;
  declare i integer = 0;
begin
  if (x = 0) then return x;
  if (x < 0) then return x / 0;
  while (x >= 4) do begin x = x / 4; factor = factor * 2; end
  while (x < 1) do begin x = x * 4; factor = factor / 2; end
  while (i < 5) do begin root = (root + x / root) / 2; i = i + 1; end
  -- The last step of Newton's method squares the root in two halves, which is exact.
  high = root * 134217729;
  high = high - (high - root);
  low = root - high;
  return (root + (x - high * high - 2 * high * low - low * low) / (2 * root)) * factor;
end

declare function own_ln(x double precision) returns double precision as
  declare twos double precision = 0;
  declare s double precision;
  declare tail double precision = 0;
  declare high double precision;
  declare total double precision;
  declare i integer = 25;
begin
  if (x <= 0) then return x / 0;
  while (x > 1.42) do begin x = x / 2; twos = twos + 1; end
  while (x < 0.71) do begin x = x * 2; twos = twos - 1; end
  -- The series of 2 * atanh(s), with ln(2) in two parts.
  x = x - 1;
  s = x / (2 + x);
  while (i > 1) do begin tail = (tail + 2e0 / i) * s * s; i = i - 2; end
  tail = s * (x * x / 2 + tail) - x * x / 2 + twos * 1.908214929270588e-10;
  high = twos * 2977044471e0 / 4294967296e0;
  total = high + x;
  return total + (high - total + x + tail);
end

declare function own_sin(x double precision, quarters integer) returns double precision as
  declare unit double precision = 67108864;
  declare turns integer;
  declare weight double precision;
  declare part double precision;
  declare total double precision;
  declare low double precision = 0;
  declare tail double precision = 0;
  declare i integer;
begin
  -- The sine of x + quarters * pi / 2. An angle beyond 1e15 raises an error.
  if (x = 0 and quarters = 0) then return x;
  if (x > 1e15 or x < -1e15) then return x / 0;
  -- Takes whole quarter turns off x. pi / 2 is in parts of 26 bits, so each product is exact.
  while (unit >= 1) do
  begin
    turns = x / unit / 1.570796326794897e0;
    weight = -turns * unit / 33554432;
    i = 0;
    while (turns <> 0 and i < 5) do
    begin
      part = weight * decode(i, 0, 52707178, 1, 35788428, 2, 9253169, 3, 40012672, 57701188);
      total = x + part;
      low = low + ((x - (total - (total - x))) + (part - (total - x)));
      x = total;
      weight = weight / 67108864;
      i = i + 1;
    end
    unit = unit / 67108864;
  end
  total = x + low;
  low = x - total + low;
  x = total;
  quarters = quarters + turns;
  quarters = quarters - 4 * cast(quarters / 4 as integer);
  if (quarters < 0) then quarters = quarters + 4;
  -- Taylor's series of the sine or the cosine.
  i = iif(quarters in (0, 2), 23, 22);
  while (i > 2) do begin tail = (1 - tail) * x * x / (i * (i - 1)); i = i - 2; end
  if (quarters in (0, 2)) then
    total = x + (low * (1 - x * x / 2) - x * tail);
  else
  begin
    part = x * x / 2;
    total = 1 - part;
    total = total + (1 - total - part + (part * tail - x * low));
  end
  return iif(quarters < 2, total, -total);
end

declare function own_atan2(y double precision, x double precision) returns double precision as
  declare right_angle double precision;
  declare across double precision;
  declare up double precision;
  declare ratio double precision;
  declare tail double precision = 0;
  declare angle double precision;
  declare i integer = 24;
begin
  if (y = 0 and x >= 0) then return y;
  right_angle = 884279719003555e0 / 562949953421312e0;
  across = iif(x < 0, -x, x);
  up = iif(y < 0, -y, y);
  ratio = iif(up > across, across / up, up / across);
  -- Gauss's continued fraction.
  while (i > 0) do begin tail = i * i * ratio * ratio / (2 * i + 1 + tail); i = i - 1; end
  angle = iif(ratio = 1, right_angle / 2, ratio - ratio * tail / (1 + tail));
  if (up > across) then angle = right_angle - (angle - 6.123233995736766e-17);
  if (x < 0) then angle = 2 * right_angle - (angle - 1.224646799147353e-16);
  return iif(y < 0, -angle, angle);
end

declare function own_sinh(x double precision) returns double precision as
  declare tail double precision = 0;
  declare i integer = 27;
begin
  if (x > 700) then return exp(x / 2) / 2 * exp(x / 2);
  if (x < -700) then return -exp(-x / 2) / 2 * exp(-x / 2);
  if (x > 2 or x < -2) then return (exp(x) - exp(-x)) / 2;
  while (i > 1) do begin tail = (1 + tail) * x * x / (i * (i - 1)); i = i - 2; end
  return x + x * tail;
end

declare function own_tanh(x double precision) returns double precision as
  declare tail double precision = 0;
  declare i integer = 25;
begin
  if (x = 0) then return x;
  if (x > 22 or x < -22) then return iif(x > 0, 1, -1);
  if (x > 1) then return 1 - 2 / (exp(2 * x) + 1);
  if (x < -1) then return 2 / (exp(-2 * x) + 1) - 1;
  -- Lambert's continued fraction.
  while (i > 1) do begin tail = x * x / (i + tail); i = i - 2; end
  return x - x * tail / (1 + tail);
end

declare function own_power(x double precision, y double precision) returns double precision as
  declare ln2_high double precision;
  declare ln2_low double precision = 1.908214929270588e-10;
  declare twos integer = 0;
  declare s double precision;
  declare s_high double precision;
  declare tail double precision = 0;
  declare high double precision;
  declare low double precision;
  declare part double precision;
  declare i integer = 25;
begin
  -- For x >= 0. A product with 134217729 helps to take the upper half of a number's bits.
  if (y = 0 or x = 1) then return 1;
  if (x = 0) then return 0;
  ln2_high = 2977044471e0 / 4294967296e0;
  -- ln(x) as high + low.
  while (x > 1.42) do begin x = x / 2; twos = twos + 1; end
  while (x < 0.71) do begin x = x * 2; twos = twos - 1; end
  s = (x - 1) / (x + 1);
  while (i > 1) do begin tail = (tail + 2e0 / i) * s * s; i = i - 2; end
  s_high = s * 134217729 - (s * 134217729 - s);
  part = (x + 1) * 134217729 - ((x + 1) * 134217729 - (x + 1));
  low = 2 * (x - 1 - s_high * part - s_high * (x - (part - 1))) / (x + 1);
  high = twos * ln2_high + 2 * s_high + s * tail;
  high = high * 134217729 - (high * 134217729 - high);
  low = twos * ln2_high - high + 2 * s_high + s * tail + low + twos * ln2_low;
  -- y * ln(x) as twos * ln(2) + s + low.
  if (y * high < -800) then return 0;
  if (y * high > 800) then return x / 0;
  part = y * 134217729 - (y * 134217729 - y);
  twos = y * high / ln2_high;
  low = (y - part) * high + y * low - twos * ln2_low;
  high = part * high - twos * ln2_high;
  s = high + low;
  low = high - s + low;
  -- Taylor's series of exp(s).
  tail = 0;
  i = 17;
  while (i > 1) do begin tail = (1 + tail) * s / i; i = i - 1; end
  high = 1 + s;
  x = high + (1 - high + s + low * high + s * tail);
  while (twos > 0) do begin x = x * 2; twos = twos - 1; end
  while (twos < 0) do begin x = x / 2; twos = twos + 1; end
  return x;
end
