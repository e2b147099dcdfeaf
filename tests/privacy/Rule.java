package sparkatlasbridge;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** For tests: answers each line of `kind base64` with the listener's rule, as a JSON string. */
public final class Rule {
    public static void main(String[] arguments) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            String[] parts = line.split(" ", -1);
            String text = new String(Base64.getDecoder().decode(parts[1]), StandardCharsets.UTF_8);
            System.out.println(Json.quote(answer(parts[0], text)));
        }
    }

    private static String answer(String kind, String text) {
        if (!kind.equals("columns")) {
            return kind.equals("types") ? Masks.type(text) : Addresses.scrub(text);
        }
        List<String> names = Arrays.asList(text.split(" \\| ", -1));
        Map<String, String> masks = Masks.of(names);
        return names.stream()
                .map(name -> masks.getOrDefault(name.toLowerCase(Locale.ROOT), name))
                .collect(Collectors.joining(" | "));
    }
}
