use std::fmt;

/// A JSON number. One written with a fraction or an exponent is a float, whatever its value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number<'a> {
    Integer(i128),
    /// An integer past 128 bits, as written.
    Huge(&'a str),
    /// A number with a fraction or an exponent. It is infinite for `1e400`.
    Float(f64),
}

impl<'a> Number<'a> {
    /// Reads a well-formed token.
    pub fn parse(token: &'a str) -> Self {
        if token.contains(['.', 'e', 'E']) {
            Number::Float(token.parse().unwrap_or(f64::INFINITY))
        } else {
            token.parse().map_or(Number::Huge(token), Number::Integer)
        }
    }

    /// Whether the value is whole, as `5.0` and `2e0` are.
    pub fn is_whole(self) -> bool {
        !matches!(self, Number::Float(float) if float.fract() != 0.0)
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        match self {
            Number::Integer(integer) => integer < 0,
            other => other.approximate() < 0.0,
        }
    }

    /// The number as a float, which is near enough to compare with a small bound or a count.
    pub fn approximate(self) -> f64 {
        match self {
            // Converting 64 bits takes one instruction, and 128 a call.
            Number::Integer(integer) => i64::try_from(integer).map_or_else(|_| integer as f64, |small| small as f64),
            Number::Huge(token) if token.starts_with('-') => f64::MIN,
            Number::Huge(_) => f64::MAX,
            Number::Float(float) => float,
        }
    }

    /// Whether the number rounds to a finite 64-bit float.
    pub fn fits_a_float(self) -> bool {
        match self {
            Number::Integer(_) => true,
            Number::Huge(token) => token.parse().is_ok_and(f64::is_finite),
            Number::Float(float) => float.is_finite(),
        }
    }

    /// The exact digits of a whole number, however it was written.
    pub fn digits(self) -> String {
        match self {
            Number::Float(float) => format!("{:.0}", float + 0.0),
            integer => integer.to_string(),
        }
    }

    /// Whether two whole numbers, neither negative, add up to this one.
    pub fn is_sum_of(self, left: Self, right: Self) -> bool {
        if let (Number::Integer(total), Number::Integer(left), Number::Integer(right)) = (self, left, right) {
            return left.checked_add(right) == Some(total);
        }
        let [total, left, right] = [self, left, right].map(Number::digits);
        let digit = |digits: &str, place: usize| digits.bytes().nth_back(place).map_or(0, |digit| digit - b'0');
        let mut carry = 0;
        (0..=total.len().max(left.len()).max(right.len())).all(|place| {
            let sum = digit(&left, place) + digit(&right, place) + carry;
            carry = sum / 10;
            sum % 10 == digit(&total, place)
        })
    }
}

/// Prints a number as Python does, which the configuration id depends on.
impl fmt::Display for Number<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Integer(integer) => write!(out, "{integer}"),
            Number::Huge(token) => out.write_str(token),
            Number::Float(float) => {
                out.write_str(if float.is_sign_negative() { "-" } else { "" })?;
                write_magnitude(float.abs(), out)
            }
        }
    }
}

fn write_magnitude(float: f64, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    if float.is_infinite() {
        return out.write_str("Infinity");
    }
    // Ryu, unlike the standard library, breaks a tie between two shortest forms as Python does.
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format_finite(float);
    if let Some((mantissa, exponent)) = shortest.split_once('e') {
        let (sign, digits) = exponent.strip_prefix('-').map_or(('+', exponent), |digits| ('-', digits));
        write!(out, "{mantissa}e{sign}{digits:0>2}")
    } else if let Some(digits) = shortest.strip_prefix("0.0000") {
        // Ryu turns to exponents one decade later than Python.
        let (first, rest) = digits.split_at(1);
        write!(out, "{first}{}{rest}e-05", if rest.is_empty() { "" } else { "." })
    } else {
        out.write_str(shortest)
    }
}

#[cfg(test)]
mod tests {
    use super::Number;

    #[test]
    fn numbers_print_as_in_python() {
        let cases = [
            ("-0", "0"),
            ("-0.0", "-0.0"),
            ("1e2", "100.0"),
            ("1e15", "1000000000000000.0"),
            ("1e16", "1e+16"),
            ("0.0001", "0.0001"),
            ("0.00001", "1e-05"),
            ("0.0000125", "1.25e-05"),
            ("1.5e-7", "1.5e-07"),
            ("1e300", "1e+300"),
            ("-1e400", "-Infinity"),
            ("562949953421312.25", "562949953421312.2"),
        ];
        for (token, printed) in cases {
            assert_eq!(Number::parse(token).to_string(), printed);
        }
    }

    #[test]
    fn sums_are_exact_at_any_size() {
        let (nines, power) = ("9".repeat(50), format!("1{}", "0".repeat(50)));
        let is_sum = |total, left, right| Number::parse(total).is_sum_of(Number::parse(left), Number::parse(right));
        assert!(is_sum(&power, &nines, "1"));
        assert!(!is_sum(&power, &nines, "2"));
        assert!(!is_sum("0", &nines, "1"));
        assert!(is_sum("5.0", "2e0", "3"));
        assert!(is_sum("0", "-0.0", "0"));
    }
}
