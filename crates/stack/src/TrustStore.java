import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;

/** Turns a file of DER certificates into a trust store, so that Maven trusts what the system trusts. */
class TrustStore {
    public static void main(String[] files) throws Exception {
        var store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(new FileInputStream(files[0]))) {
            store.setCertificateEntry("system-" + store.size(), certificate);
        }
        try (var file = new FileOutputStream(files[1])) {
            store.store(file, new char[0]);
        }
    }
}
